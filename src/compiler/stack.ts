import { SourceMap } from "node:module";
import type { Bundle, ObjectReader } from "../protocol/program.ts";
import { isSupplied } from "./project-paths.ts";

const FRAME = /^\s+at .*(?::\d+:\d+|<anonymous>|<isolated-vm boundary>|\(index \d+|\(native)\)?$/;
const POSITION = /bundle:([0-9a-f]{64}):(\d+):(\d+)/g;
/** A bundle is evaluated, so V8 calls its anonymous functions `eval`. */
const ANONYMOUS = /^(\s+at (?:async )?)eval \((.*)\)$/;
const MAX_KEPT_MAPS = 16;

/** Parsing a large map takes milliseconds, and a failing agent tends to fail again. */
const maps = new Map<string, SourceMap>();

function mapOf(address: string, objects: ObjectReader): SourceMap | undefined {
  let map = maps.get(address);
  if (map) return map;
  try {
    map = new SourceMap(JSON.parse((JSON.parse(objects(address)) as Bundle).map));
  } catch {
    // The text comes from the guest, which can name any address.
    return undefined;
  }
  if (maps.size >= MAX_KEPT_MAPS) maps.clear();
  maps.set(address, map);
  return map;
}

/** Points `bundle:<address>:line:col` positions at the source files, and drops the frames that have no source. */
export function mapStack(text: string, objects: ObjectReader): string {
  return text
    .split("\n")
    .flatMap((line) => {
      let hasSource = false;
      const mapped = line.replace(POSITION, (position, address: string, row: string, column: string) => {
        const entry = mapOf(address, objects)?.findEntry(Number(row) - 1, Number(column) - 1);
        if (!entry || !("originalSource" in entry) || entry.generatedLine !== Number(row) - 1) return position;
        if (!entry.originalSource || isSupplied(entry.originalSource)) return position;
        hasSource = true;
        return `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
      });
      return hasSource || !FRAME.test(line) ? [mapped.replace(ANONYMOUS, "$1$2")] : [];
    })
    .join("\n");
}
