// The `fetch` that the SDKs are given. It goes to one URL, with one key, whatever the SDK found in `process.env`; it
// follows no redirect, which could carry the key elsewhere; and it costs a fraction of the global `fetch`.
import http, { type IncomingMessage } from "node:http";
import { urlToHttpOptions } from "node:url";
import { ProviderError } from "./client.ts";

const MAX_REPLY_MB = 64;
const MAX_IDLE_CONNECTIONS = 1024;
const IDLE_MS = 30_000;
const SDK_HEADERS = ["accept", "content-type", "user-agent", "anthropic-version", "anthropic-beta"];

export interface Transport {
  fetch: typeof fetch;
  close(): void;
}

export function createTransport(url: URL, keyHeaders: Record<string, string>, env: NodeJS.ProcessEnv): Transport {
  const { Agent, request } = url.protocol === "https:" ? process.getBuiltinModule("https") : http;
  // There is no cap on busy connections: a call holds one for as long as the model thinks.
  const agent = new Agent({
    keepAlive: true,
    maxFreeSockets: MAX_IDLE_CONNECTIONS,
    timeout: IDLE_MS,
    ...(env.NODE_USE_ENV_PROXY === "1" && { proxyEnv: env }),
  });
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  return {
    close: () => agent.destroy(),
    fetch: (_, init = {}) =>
      new Promise((resolve, reject) => {
        const { signal } = init;
        signal?.throwIfAborted();
        const given = init.headers instanceof Headers ? init.headers : new Headers(init.headers);
        const headers = { ...keyHeaders };
        for (const name of SDK_HEADERS) if (given.has(name)) headers[name] = given.get(name) as string;
        const outgoing = request({ protocol, hostname, port, path, auth, method: "POST", agent, headers }, (incoming) =>
          resolve(responseFrom(incoming)),
        );
        // With a reason, a socket that is on its way back to the pool would throw it with nobody listening.
        const abort = () => outgoing.destroy();
        signal?.addEventListener("abort", abort);
        outgoing.on("close", () => signal?.removeEventListener("abort", abort));
        outgoing.on("error", reject).end(init.body as string);
      }),
  };
}

async function responseFrom(incoming: IncomingMessage): Promise<Response> {
  const init = { status: incoming.statusCode as number, headers: incoming.headers as Record<string, string> };
  let bytes = 0;
  const counted = (chunk: Buffer): Buffer => {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_MB * 2 ** 20) {
      incoming.destroy(new ProviderError(`sent a reply of more than ${MAX_REPLY_MB} MB`, false));
    }
    return chunk;
  };
  if (incoming.headers["content-type"]?.includes("event-stream")) {
    const stream = async function* () {
      for await (const chunk of incoming) yield counted(chunk);
    };
    return new Response(ReadableStream.from(stream()), init);
  }
  const chunks: Buffer[] = [];
  await new Promise((resolve, reject) => {
    incoming.on("data", (chunk) => chunks.push(counted(chunk)));
    incoming.on("end", resolve).on("error", reject);
  });
  return wholeResponse(new TextDecoder().decode(Buffer.concat(chunks)), init);
}

/** The SDKs read a whole reply by `text` or `json`. Giving them a body would put it through a web stream first. */
const wholeResponse = (text: string, init: ResponseInit): Response =>
  Object.assign(new Response(null, init), { text: async () => text, json: async () => JSON.parse(text) });
