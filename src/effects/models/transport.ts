// The `fetch` that the SDKs are given. It goes to one URL, with one key, whatever the SDK found in `process.env`; it
// follows no redirect, which could carry the key elsewhere; and it costs a fraction of the global `fetch`.
import http, { type IncomingMessage } from "node:http";
import { ProviderError } from "./client.ts";

const MAX_REPLY_MB = 64;
const SDK_HEADERS = ["accept", "content-type", "user-agent", "anthropic-version", "anthropic-beta"];

export interface Transport {
  fetch: typeof fetch;
  close(): void;
}

export function createTransport(url: URL, keyHeaders: Record<string, string>, env: NodeJS.ProcessEnv): Transport {
  const { Agent, request } = url.protocol === "https:" ? process.getBuiltinModule("https") : http;
  // There is no cap on connections: a call holds one for as long as the model thinks.
  const agent = new Agent({ keepAlive: true, timeout: 30_000, proxyEnv: env.NODE_USE_ENV_PROXY === "1" ? env : {} });
  return {
    close: () => agent.destroy(),
    async fetch(_, init = {}) {
      const given = init.headers instanceof Headers ? init.headers : new Headers(init.headers);
      const headers = { ...keyHeaders };
      for (const name of SDK_HEADERS) if (given.has(name)) headers[name] = given.get(name) as string;
      const incoming = await new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { method: "POST", agent, headers, signal: init.signal ?? undefined }, resolve)
          .on("error", reject)
          .end(init.body as string);
      });
      return responseFrom(incoming);
    },
  };
}

async function responseFrom(incoming: IncomingMessage): Promise<Response> {
  const init = { status: incoming.statusCode as number, headers: incoming.headers as Record<string, string> };
  const chunks = withinLimit(incoming);
  if (incoming.headers["content-type"]?.includes("event-stream"))
    return new Response(ReadableStream.from(chunks), init);
  const body = Buffer.concat(await Array.fromAsync(chunks));
  return new Response(body.length > 0 ? body : null, init);
}

async function* withinLimit(incoming: IncomingMessage): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of incoming) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_MB * 2 ** 20) throw new ProviderError(`sent a reply of more than ${MAX_REPLY_MB} MB`, false);
    yield chunk;
  }
}
