// Kept-alive connections, each checked by the guard as it is dialled, and one exchange over them.
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { Agent, buildConnector, type Dispatcher } from "undici";
import type { HttpResponse } from "../../protocol/http.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import { type AddressGuard, GuardRefusal } from "./guard.ts";

const SILENCE_LIMIT_MS = 5 * 60_000;
/** Further requests to one origin wait for a free connection, so that a fan-out cannot use up the descriptors. */
const CONNECTIONS_PER_ORIGIN = 1024;

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | Buffer | undefined;
}

export interface Incoming extends Pick<HttpResponse, "status" | "statusText" | "headers"> {
  bytes: Buffer;
}

export class Connections {
  readonly #agent: Agent;

  constructor(guard: AddressGuard, silenceLimitMs = SILENCE_LIMIT_MS) {
    const dial = buildConnector({ lookup: guardedLookup(guard), allowH2: false });
    this.#agent = new Agent({
      connections: CONNECTIONS_PER_ORIGIN,
      headersTimeout: silenceLimitMs,
      bodyTimeout: silenceLimitMs,
      connect(options, done) {
        // A literal address is dialled with no lookup.
        const { hostname } = options;
        if (!isIP(hostname) || guard.permits(hostname, hostname)) dial(options, done);
        else queueMicrotask(() => done(GuardRefusal.ofAddress(hostname, hostname), null));
      },
    });
  }

  exchange({ url, method, headers, body }: Outgoing, signal: AbortSignal): Promise<Incoming> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const reader = new ResponseReader(signal, resolve, reject);
      this.#agent.dispatch({ origin: url.origin, path: url.pathname + url.search, method, headers, body }, reader);
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}

/** The socket connects to the very addresses that were judged, so a name cannot change its answer in between. */
const guardedLookup =
  (guard: AddressGuard): LookupFunction =>
  (hostname, options, done) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return done(error, "");
      const permitted = found.filter(({ address }) => guard.permits(hostname, address));
      const [first] = permitted;
      if (!first) done(GuardRefusal.ofAddress(hostname, found[0]?.address ?? "nothing"), "");
      else if (options.all) done(null, permitted);
      else done(null, first.address, first.family);
    });
  };

class ResponseReader implements Dispatcher.DispatchHandler {
  readonly #signal: AbortSignal;
  readonly #resolve: (incoming: Incoming) => void;
  readonly #reject: (error: unknown) => void;
  readonly #chunks: Buffer[] = [];
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #statusText = "";
  #headers: Incoming["headers"] = {};
  #size = 0;

  constructor(signal: AbortSignal, resolve: (incoming: Incoming) => void, reject: (error: unknown) => void) {
    this.#signal = signal;
    this.#resolve = resolve;
    this.#reject = reject;
    signal.addEventListener("abort", this);
  }

  /** The signal fired. A request that has no connection yet is dropped when it gets one. */
  handleEvent(): void {
    this.#reject(this.#signal.reason);
    this.#controller?.abort(new Error("aborted"));
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#signal.aborted) this.handleEvent();
  }

  onResponseStart(_: unknown, status: number, headers: object, statusText = ""): void {
    this.#status = status;
    this.#statusText = statusText;
    this.#headers = headers as Incoming["headers"];
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#size += chunk.length;
    if (this.#size > MAX_CONTENT_BYTES) controller.abort(new Error(overLimit("the response")));
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.#signal.removeEventListener("abort", this);
    const bytes = Buffer.concat(this.#chunks, this.#size);
    this.#resolve({ status: this.#status, statusText: this.#statusText, headers: this.#headers, bytes });
  }

  onResponseError(_: unknown, error: Error): void {
    this.#signal.removeEventListener("abort", this);
    this.#reject(error);
  }
}
