// Console text in the manner of Node's, on one line. It calls no getter, so printing has no side effect.
import { describeThrown } from "../kernel/thrown.ts";
import { stringify } from "../kernel/values.ts";

const MAX_DEPTH = 4;
const MAX_ITEMS = 100;
const PLACEHOLDER = /%[sdifjoOc%]/g;
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** The line for the arguments of `console.log`. */
export function formatLine(args: unknown[]): string {
  const rest = [...args];
  const parts: string[] = [];
  if (typeof rest[0] === "string" && rest.length > 1) {
    parts.push((rest.shift() as string).replace(PLACEHOLDER, (placeholder) => fill(placeholder, rest)));
  }
  return [...parts, ...rest.map(plain)].join(" ");
}

const plain = (value: unknown): string => (typeof value === "string" ? value : inspect(value, []));

function fill(placeholder: string, rest: unknown[]): string {
  if (placeholder === "%%") return "%";
  if (rest.length === 0) return placeholder;
  const value = rest.shift();
  if (placeholder === "%c") return "";
  if (placeholder === "%j") return String(stringify(value));
  if (!"dif".includes(placeholder.charAt(1)) || typeof value === "bigint") return plain(value);
  return String(placeholder === "%i" ? Math.trunc(Number(value)) : Number(value));
}

function inspect(value: unknown, ancestors: readonly object[]): string {
  if (typeof value === "string") return `'${stringify(value).slice(1, -1).replaceAll('\\"', '"')}'`;
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function: ${value.name || "(anonymous)"}]`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (ancestors.includes(value)) return "[Circular]";
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof RegExp) return String(value);

  const type: string = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  if (ancestors.length > MAX_DEPTH) return `[${type}]`;
  const inner = (member: unknown): string => inspect(member, [...ancestors, value]);
  if (Array.isArray(value)) return list("[", value, value.length, inner, "]");
  if (value instanceof Set) return list(`Set(${value.size}) {`, value, value.size, inner, "}");
  if (value instanceof Map) {
    return list(`Map(${value.size}) {`, value, value.size, ([key, item]) => `${inner(key)} => ${inner(item)}`, "}");
  }
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    const { length } = value as Uint8Array;
    return list(`${type}(${length}) [`, value as Uint8Array, length, inner, "]");
  }
  const member = (key: string): string => {
    const { value: item, get } = Object.getOwnPropertyDescriptor(value, key) ?? {};
    return `${IDENTIFIER.test(key) ? key : inspect(key, [])}: ${get ? "[Getter]" : inner(item)}`;
  };
  const keys = Object.keys(value);
  if (!(value instanceof Error)) return list(type === "Object" ? "{" : `${type} {`, keys, keys.length, member, "}");
  const text = describeThrown(value);
  const extras = [...new Set([...keys, "cause"])].filter((key) => key !== "name" && Object.hasOwn(value, key));
  return extras.length > 0 ? list(`${text}\n{`, extras, extras.length, member, "}") : text;
}

function list<T>(open: string, items: Iterable<T>, count: number, show: (item: T) => string, close: string): string {
  if (count === 0) return open + close;
  const shown = Iterator.from(items).take(MAX_ITEMS).map(show).toArray();
  if (count > MAX_ITEMS) shown.push(`... ${count - MAX_ITEMS} more`);
  return `${open} ${shown.join(", ")} ${close}`;
}
