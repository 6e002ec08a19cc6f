// The fields of requests, checked and turned into the control service's terms.
import type { Code, Until } from "../../control/control.ts";
import { ChidoriError } from "../../errors.ts";
import type { BudgetLimits, Code as CodeMessage, PinnedCode } from "../../gen/chidori/v1/common.ts";
import { Until as UntilEnum } from "../../gen/chidori/v1/run.ts";
import { hashOf } from "../../hash.ts";
import { isObject, type Json } from "../../protocol/json.ts";
import type { Pinned, Program } from "../../protocol/program.ts";
import { parseJson } from "../../text.ts";

export const invalid = (cause: string, remedy?: string) => new ChidoriError("INVALID", cause, remedy);

export function required(value: string, field: string): string {
  if (value.trim() === "") throw invalid(`${field} is required.`);
  return value;
}

export function oneOf<const T extends string>(value: string | undefined, field: string, allowed: readonly T[]) {
  if (value === undefined || allowed.includes(value as T)) return value as T | undefined;
  throw invalid(`${field} cannot be "${value}".`, `Use one of: ${allowed.join(", ")}.`);
}

export const inputOf = (text: string): Json => (text ? parseJson(text, "input_json") : {});
export const payloadOf = (text: string): Json => (text ? parseJson(text, "payload_json") : null);
export const senderOf = (text: string | undefined): Json =>
  text ? parseJson(text, "from_json") : { kind: "external", id: "grpc" };

export const pageOf = ({ pageSize, pageToken }: { pageSize: number; pageToken: string }) => ({
  limit: Math.min(pageSize || 100, 1000),
  after: pageToken || undefined,
});

export function untilOf(until: UntilEnum, fallback: Until = "rest"): Until {
  if (until === UntilEnum.UNTIL_UNSPECIFIED) return fallback;
  if (until === UntilEnum.UNTIL_ACCEPTED) return "accepted";
  if (until === UntilEnum.UNTIL_REST) return "rest";
  if (until === UntilEnum.UNTIL_END) return "end";
  throw invalid(`until cannot be ${until}.`);
}

export function budgetOf(limits: BudgetLimits | undefined): BudgetLimits | undefined {
  if (limits?.usd !== undefined && !(Number.isFinite(limits.usd) && limits.usd >= 0)) {
    throw invalid(`A budget cannot be ${limits.usd} USD.`);
  }
  return limits?.usd === undefined && limits?.tokens === undefined ? undefined : limits;
}

export function codeOf(code: CodeMessage | undefined, defaultFile?: string): Code {
  if (code?.pinned) return pinnedOf(code.pinned);
  const file = code?.file || defaultFile;
  if (!file) throw invalid("code is required.", "Set code.file to an agent file in the daemon's project.");
  return { file };
}

/** Objects are shared by address, so a wrong or missing one would break other runs, or this one much later. */
function pinnedOf({ programJson, objects }: PinnedCode): Pinned {
  const program = parseJson(programJson, "program_json");
  if (!isProgram(program)) throw invalid("program_json is not a program.");
  const addresses = [
    ...Object.values(program.modules).map((module) => module?.bundle),
    ...Object.values(program.files),
  ];
  const missing = addresses.findIndex((address) => !Object.hasOwn(objects, address));
  if (missing >= 0) throw invalid(`The program's object ${addresses[missing]} was not sent.`);
  for (const [address, text] of Object.entries(objects)) {
    if (hashOf(text) !== address) throw invalid(`The object ${address} does not match its address.`);
  }
  return { program, objects };
}

function isProgram(value: unknown): value is Program {
  if (!isObject(value)) return false;
  const { root, cwd, entry, modules, tools, files } = value;
  const hasEntry = typeof entry === "string" && isObject(modules) && Object.hasOwn(modules, entry);
  return hasEntry && typeof root === "string" && typeof cwd === "string" && Array.isArray(tools) && isObject(files);
}
