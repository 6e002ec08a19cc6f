// A request to a path that is no route runs the served agent, as a webhook.
import { validateHeaderName, validateHeaderValue } from "node:http";
import { messageOf } from "../../errors.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import { type ApiKeys, isSwitchedOn } from "../access.ts";
import type { Admission } from "../admission.ts";
import { jsonOrText, readText } from "./body.ts";
import type { HttpApiOptions } from "./options.ts";
import { Refusal } from "./refusal.ts";
import { type Handler, ok, type Reply } from "./router.ts";
import { errorOf, sessionView } from "./sessions/view.ts";

/** What browsers and crawlers ask for unbidden. */
const STRAY_PATH = /^\/(favicon\.ico$|robots\.txt$|apple-touch-icon|\.well-known\/)/;
/** Only the server knows how it sends the body. */
const FRAMING_HEADERS = new Set(["content-length", "transfer-encoding", "connection", "trailer"]);

export function eventHandler({ control, agent, env }: HttpApiOptions, admission: Admission, keys: ApiKeys): Handler {
  const servesAllPaths = isSwitchedOn(env.CHIDORI_SERVE_ALL_PATHS);
  const withoutKeys = (pairs: Iterable<[string, unknown]>): JsonObject =>
    Object.fromEntries(
      Array.from(pairs, ([name, value]) => [name, keys.appearIn(`${value}`) ? "[redacted by chidori]" : `${value}`]),
    );

  return async ({ request, response, path, query }) => {
    if (!servesAllPaths && STRAY_PATH.test(path)) return void response.writeHead(404, { "content-length": 0 }).end();
    if (agent === undefined) throw new Refusal(404, `There is no route ${path}, and this server has no agent file.`);
    const input = {
      event: {
        method: request.method ?? "GET",
        path,
        headers: withoutKeys(Object.entries(request.headers)),
        query: withoutKeys(new URLSearchParams(query)),
        body: jsonOrText(await readText(request)),
      },
    };
    const run = await admission.withSlot(() =>
      control.start({ code: { file: agent }, input, session: { unlisted: true }, until: "rest" }),
    );
    if (run.status === "completed") return replyFrom(run.output ?? null);
    const error = errorOf(run);
    if (error !== null) throw new Refusal(500, error);
    return { status: 202, body: await sessionView(control, run, input) };
  };
}

function replyFrom(output: Json): Reply {
  if (!isObject(output) || !Object.hasOwn(output, "body")) return ok(output);
  const { status, body } = output;
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(isObject(output.headers) ? output.headers : {})) {
    if (typeof value !== "string" || FRAMING_HEADERS.has(name.toLowerCase())) continue;
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch (error) {
      throw new Refusal(500, `The agent returned a header that cannot be sent: ${messageOf(error)}`);
    }
    headers[name.toLowerCase()] = value;
  }
  const isStatus = typeof status === "number" && Number.isInteger(status) && status >= 200 && status <= 599;
  return { status: isStatus ? status : 200, body, headers };
}
