import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import type { StandardIssue, StandardSchemaLike } from "../types/basics.ts";
import { copy, sameJson, stringify } from "./values.ts";

const ERROR_NAME = "InputValidationError";

/** A sub-agent's refusal does not count: it reaches its caller as a plain `Error`. */
export function isInputError(thrown: unknown): boolean {
  return Object.getOwnPropertyDescriptor(Object(thrown), "name")?.value === ERROR_NAME;
}

/** The input that the handler gets, or an `InputValidationError`. */
export async function validateInput(schema: unknown, input: Json): Promise<unknown> {
  const standard = (schema as Partial<StandardSchemaLike>)["~standard"];
  let issues: string[] = [];
  if (typeof standard?.validate === "function") {
    const result = await standard.validate(input);
    if (!result.issues) return result.value;
    issues = result.issues.map(describeIssue);
  } else {
    check(copy(schema), input, "input", issues);
    if (issues.length === 0) return input;
  }
  const message = `invalid input:${issues.map((issue) => `\n  - ${issue}`).join("")}`;
  throw Object.assign(new Error(message), { name: ERROR_NAME });
}

export function describeIssue({ message, path = [] }: StandardIssue): string {
  const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
  return keys.length > 0 ? `${message} (at ${keys.join(".")})` : message;
}

function typeOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/** The keywords of JSON Schema that the manual lists. Others are ignored. */
function check(schema: Json | undefined, value: Json, path: string, issues: string[]): void {
  const report = (issue: string): void => void issues.push(`${path}: ${issue}`);
  if (schema === false) report("no value is allowed");
  if (!isObject(schema)) return;
  const bounds = (measure: number, unit: string, min: Json | undefined, max: Json | undefined): void => {
    if (typeof min === "number" && measure < min) report(`expected at least ${min}${unit}, got ${measure}`);
    if (typeof max === "number" && measure > max) report(`expected at most ${max}${unit}, got ${measure}`);
  };

  const type = typeOf(value);
  const types = schema.type === undefined ? [type] : [schema.type].flat();
  if (!types.includes(type) && !(type === "integer" && types.includes("number"))) {
    report(`expected ${types.join(" or ")}, got ${type}`);
    return;
  }
  if ("const" in schema && !sameJson(schema.const, value)) report(`expected ${stringify(schema.const)}`);
  if (Array.isArray(schema.enum) && !schema.enum.some((choice) => sameJson(choice, value))) {
    report(`expected one of ${stringify(schema.enum)}`);
  }
  if (typeof value === "string") {
    if ("minLength" in schema || "maxLength" in schema) {
      bounds([...value].length, " characters", schema.minLength, schema.maxLength);
    }
    if (typeof schema.pattern === "string" && !patternOf(schema.pattern).test(value)) {
      report(`does not match the pattern ${schema.pattern}`);
    }
  } else if (typeof value === "number") {
    bounds(value, "", schema.minimum, schema.maximum);
  } else if (Array.isArray(value)) {
    bounds(value.length, " items", schema.minItems, schema.maxItems);
    for (const [index, item] of value.entries()) check(schema.items, item, `${path}[${index}]`, issues);
  } else if (isObject(value)) {
    checkMembers(schema, value, path, issues);
  }
}

/** Patterns are Unicode-aware by the standard, but many use escapes such as `\-` that only the older syntax allows. */
function patternOf(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch {
    return new RegExp(source);
  }
}

function checkMembers(schema: JsonObject, value: JsonObject, path: string, issues: string[]): void {
  const properties = isObject(schema.properties) ? schema.properties : {};
  for (const key of Array.isArray(schema.required) ? schema.required : []) {
    if (!Object.hasOwn(value, String(key))) issues.push(`${path}.${key}: required`);
  }
  for (const [key, member] of Object.entries(value)) {
    if (Object.hasOwn(properties, key)) check(properties[key], member, `${path}.${key}`, issues);
    else if (schema.additionalProperties === false) issues.push(`${path}.${key}: unexpected property`);
  }
}
