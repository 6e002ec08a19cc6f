// Structured output: asking for it where a provider cannot enforce it, and checking a reply against a JSON Schema.
import type { JsonObject } from "../../protocol/json.ts";
import { jsonIn } from "../../protocol/models.ts";
import type { Request } from "./client.ts";

const MAX_ISSUES = 20;

export function withSchemaInWords({ schema, ...request }: Request): Request {
  if (!schema) return request;
  const instruction = `Give your final reply as JSON alone, matching this JSON Schema:\n${JSON.stringify(schema)}`;
  return { ...request, system: [request.system, instruction].filter(Boolean).join("\n\n") };
}

/** Lists what is wrong with a reply. One that is no JSON at all is left for the guest to report. */
export async function validatorFor(schema: JsonObject): Promise<(reply: string) => string[]> {
  const { Validator } = await import("@cfworker/json-schema");
  // The validator writes into the schema that it is given.
  const validator = new Validator(structuredClone(schema), "2020-12", false);
  return (reply) => {
    const value = jsonIn(reply);
    const errors = value === undefined ? [] : validator.validate(value).errors;
    // Each fault also comes as a summary at every level above it.
    const leaves = errors.filter(
      (error, index) => !errors[index + 1]?.keywordLocation.startsWith(`${error.keywordLocation}/`),
    );
    return leaves.slice(0, MAX_ISSUES).map(({ error, instanceLocation }) => `${error} (at ${instanceLocation})`);
  };
}
