import { randomUUID } from "node:crypto";
import type { EffectHost } from "../effect.ts";

/** Tells a run's followers of one prompt. Each try has a stream of its own, so that they can drop a failed one. */
export class PromptStream {
  /** Some of the reply came in the latest try. */
  hasText = false;
  readonly #host: EffectHost;
  readonly #model: string;
  readonly #type: string | null;
  #id: { stream_id: string; seq: number; prompt_type: string | null } | undefined;

  constructor(host: EffectHost, model: string, type: string | null) {
    this.#host = host;
    this.#model = model;
    this.#type = type;
  }

  /** Starts a stream, unless one is open. */
  open(): void {
    if (this.#id) return;
    this.#id = { stream_id: randomUUID(), seq: this.#host.seq, prompt_type: this.#type };
    this.hasText = false;
    this.#host.emit({ type: "prompt_start", ...this.#id, model: this.#model });
  }

  write(delta: string): void {
    if (!this.#id || delta === "") return;
    this.hasText = true;
    this.#host.emit({ type: "prompt_delta", ...this.#id, delta });
  }

  /** Gives a reply that did not come in pieces as one piece. */
  complete(text: string): void {
    if (!this.hasText) this.write(text);
  }

  close(error: string | null): void {
    if (this.#id) this.#host.emit({ type: "prompt_end", ...this.#id, error });
    this.#id = undefined;
  }
}
