// The `schema` option: a JSON Schema, which the host checks, or a Standard Schema, which checks for itself.
import { isObject, type JsonObject } from "../../../protocol/json.ts";
import { jsonIn } from "../../../protocol/models.ts";
import { describeIssue } from "../../kernel/input-schema.ts";
import type { JsonSchema, StandardSchemaLike } from "../../types/basics.ts";

type Schema = StandardSchemaLike | JsonSchema;

/** The Standard JSON Schema extension. */
type Describable = { jsonSchema?: { input(options: { target: string }): JsonObject } };

export const isStandard = (schema: Schema): schema is StandardSchemaLike =>
  typeof (schema as Partial<StandardSchemaLike>)["~standard"]?.validate === "function";

export function jsonSchemaOf(schema: Schema): JsonObject {
  // The reply is the schema's input: its defaults and transforms come after.
  const described = isStandard(schema)
    ? (schema["~standard"] as Describable).jsonSchema?.input({ target: "draft-2020-12" })
    : schema;
  if (isObject(described)) return described;
  throw new TypeError("`schema` must be a JSON Schema, or a Standard Schema that can give one, such as zod 4's");
}

/** The value that a reply holds, or what is wrong with it. `found` are the issues that the host reported. */
export async function validateReply(
  schema: Schema,
  text: string,
  found: string[] | undefined,
): Promise<{ value?: unknown; issues?: string[] | undefined }> {
  const value = jsonIn(text);
  if (value === undefined) return { issues: ["the reply is not valid JSON"] };
  if (!isStandard(schema)) return { value, issues: found };
  const result = await schema["~standard"].validate(value);
  return result.issues ? { issues: result.issues.map(describeIssue) } : { value: result.value };
}
