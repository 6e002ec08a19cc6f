import type { ServerResponse } from "node:http";

const KEEP_ALIVE_MS = 15_000;
/** A client that takes no bytes for this long is dropped. It can come back with `Last-Event-ID`. */
const STALL_MS = 60_000;

/** One client's stream of server-sent events. Nothing is queued for it beyond the socket's own buffer. */
export class Connection {
  readonly #response: ServerResponse;
  #wake = () => {};

  constructor(response: ServerResponse) {
    this.#response = response;
    if (!this.open) return;
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache",
      "x-accel-buffering": "no",
    });
    response.flushHeaders();
    response.setTimeout(STALL_MS, () => response.destroy());
    const keepAlive = setInterval(() => {
      if (!response.writableNeedDrain && !response.writableEnded) response.write(":\n\n");
    }, KEEP_ALIVE_MS);
    response.on("drain", this.wake).on("close", () => {
      clearInterval(keepAlive);
      this.wake();
    });
  }

  get open(): boolean {
    return !this.#response.destroyed;
  }

  /** Resolves when the client can take more, or has gone. */
  async write(text: string): Promise<void> {
    if (this.open) this.#response.write(text);
    while (this.open && this.#response.writableNeedDrain) await this.sleep();
  }

  /** Resolves at the next `wake`, or when the client goes. */
  sleep(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  readonly wake = (): void => this.#wake();

  end(): void {
    this.#response.end();
  }

  /** Breaks the connection, so that the client cannot take the stream for complete. */
  cut(): void {
    this.#response.destroy();
  }
}
