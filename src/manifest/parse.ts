import { relative } from "node:path";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { ChidoriError, messageOf } from "../errors.ts";
import type { Manifest } from "./manifest.ts";
import { resolveManifest } from "./resolve.ts";
import { manifestSchema, type Violation } from "./schema.ts";

const MOST_REPORTED = 20;

/** Reads the text of `file` as YAML, which JSON is too. An error has a line for each violation. */
export function parseManifest(text: string, file: string, env: NodeJS.ProcessEnv): Manifest {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const refusal = (faults: { offset: number; message: string }[]) => {
    const lines = faults
      .sort((a, b) => a.offset - b.offset)
      .slice(0, MOST_REPORTED)
      .map(({ offset, message }) => `${relative("", file)}:${lineCounter.linePos(offset).line}: ${message}`);
    return new ChidoriError("INVALID", lines.join("\n"));
  };

  // Syntax errors after the first are mostly its echoes.
  const [syntaxError] = document.errors;
  if (syntaxError) throw refusal([{ offset: syntaxError.pos[0], message: `${syntaxError.message}.` }]);
  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (error) {
    throw refusal([{ offset: 0, message: `${messageOf(error)}.` }]);
  }

  const parsed = manifestSchema.safeParse(value, {
    error: (issue) => (issue.input === undefined ? "is required." : undefined),
  });
  const violations: Violation[] = parsed.error?.issues ?? [];
  const manifest =
    parsed.data && resolveManifest(parsed.data, file, env, (path, message) => violations.push({ path, message }));
  if (manifest && violations.length === 0) return manifest;
  throw refusal(
    violations.map(({ path, message }) => ({
      offset: offsetOf(document, path),
      message: `${spell(path)}: ${message}`,
    })),
  );
}

/** Where the key or item at `path` is written or, if it is missing, the nearest thing that should hold it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  const holder = document.getIn(path.slice(0, -1), true);
  const last = path.at(-1);
  let node: unknown;
  if (isMap(holder)) node = holder.items.find(({ key }) => isScalar(key) && String(key.value) === last)?.key;
  else if (isSeq(holder)) node = holder.get(last, true);
  if (isNode(node) && node.range) return node.range[0];
  return path.length > 0 ? offsetOf(document, path.slice(0, -1)) : 0;
}

const spell = (path: PropertyKey[]): string =>
  path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .slice(1) || "the manifest";
