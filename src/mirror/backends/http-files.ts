// Files behind PUT, GET and DELETE, as both remote backends keep them.
import { messageOf } from "../../errors.ts";
import type { Backend } from "../backend.ts";

const ANSWER_WITHIN_MS = 10_000;
const SLOWEST_UPLOAD_BYTES_PER_MS = 50;

export interface Remote {
  /** The address of the folders, with no final slash. */
  base: string;
  /** Adds credentials. */
  sign(url: string, init: RequestInit): Promise<Request> | Request;
  /** Tells a missing file from any other 404, such as that of a wrong address. */
  isMissing(body: string): boolean;
  /** What a refusal's body says. */
  explain(body: string): string;
}

export function httpFiles({ base, sign, isMissing, explain }: Remote) {
  const closed = new AbortController();

  async function send(method: string, url: string, body?: Uint8Array): Promise<Buffer | undefined> {
    const silent = new AbortController();
    const limitMs = ANSWER_WITHIN_MS + (body?.length ?? 0) / SLOWEST_UPLOAD_BYTES_PER_MS;
    const timer = setTimeout(() => silent.abort(new Error("it does not answer")), limitMs);
    const chunks: Uint8Array[] = [];
    let response: Response;
    try {
      const request = await sign(url, { method, body: body as RequestInit["body"] });
      response = await fetch(request, { redirect: "manual", signal: AbortSignal.any([closed.signal, silent.signal]) });
      for await (const chunk of response.body ?? []) {
        chunks.push(chunk);
        timer.refresh();
      }
    } catch (error) {
      const { cause } = error as { cause?: NodeJS.ErrnoException };
      throw new Error(cause?.message || cause?.code || messageOf(error));
    } finally {
      clearTimeout(timer);
    }
    const bytes = Buffer.concat(chunks);
    if (response.ok) return bytes;
    if (response.status === 404 && method !== "PUT" && isMissing(bytes.toString())) return undefined;
    throw new Error(`it answered ${response.status} (${explain(bytes.toString()) || response.statusText})`);
  }

  const files: Pick<Backend, "put" | "get" | "remove" | "close"> = {
    put: async (folder, name, bytes) => void (await send("PUT", `${base}/${folder}/${name}`, bytes)),
    get: (folder, name) => send("GET", `${base}/${folder}/${name}`),
    remove: async (folder, name) => void (await send("DELETE", `${base}/${folder}/${name}`)),
    close: () => closed.abort(new Error("it did not answer in time")),
  };
  return { files, getText: async (url: string) => String((await send("GET", url)) ?? "") };
}
