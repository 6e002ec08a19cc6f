// One provider as all runs share it: its connections, its limiter, and the retries and deadline of each call.
import { backoffMs } from "../../../supervisor/backoff.ts";
import { systemClock } from "../../clock.ts";
import type { EffectContext } from "../context.ts";
import type { EffectHost } from "../effect.ts";
import { type Completion, ProviderError, providerErrorFrom, type Request, type Send } from "./client.ts";
import type { Endpoint } from "./endpoints.ts";
import { Limiter, untilAborted } from "./limiter.ts";
import type { PromptStream } from "./prompt-stream.ts";
import { countFrom } from "./settings.ts";
import { withSchemaInWords } from "./structured.ts";
import { createTransport, type Transport } from "./transport.ts";

const MAX_TRIES = 8;
const BACKOFF = { backoffMs: 250, maxBackoffMs: 30_000 };
const DEFAULT_TIMEOUT_MS = 600_000;
/** A longer reply is streamed even if nobody follows it: networks drop a connection that is silent for minutes. */
const LONGEST_UNSTREAMED_TOKENS = 16_384;
const MAX_ERROR_CHARS = 2000;
/** A shorter key is a stand-in for a server that checks none, and would match ordinary words. */
const SHORTEST_KEY = 6;

export class Provider {
  readonly #endpoint: Endpoint;
  readonly #context: EffectContext;
  readonly #limiter: Limiter;
  readonly #timeoutMs: number;
  readonly #transport: Transport;
  readonly #client: Promise<Send>;

  constructor(endpoint: Endpoint, context: EffectContext) {
    const { id, url, key } = endpoint;
    this.#endpoint = endpoint;
    this.#context = context;
    this.#limiter = new Limiter(systemClock, countFrom(context.env, `CHIDORI_${id}_RPM`));
    this.#timeoutMs = countFrom(context.env, "CHIDORI_MODEL_TIMEOUT_MS") ?? DEFAULT_TIMEOUT_MS;
    const keyHeader: Record<string, string> =
      id === "ANTHROPIC" ? { "x-api-key": `${key}` } : { authorization: `Bearer ${key}` };
    this.#transport = createTransport(url, key ? keyHeader : {}, context.env);
    const { fetch } = this.#transport;
    this.#client =
      id === "ANTHROPIC"
        ? import("./anthropic.ts").then((module) => module.anthropicClient(endpoint, fetch))
        : import("./chat-completions.ts").then((module) => module.chatCompletionsClient(endpoint, fetch));
  }

  /** Leaves the stream of the last try open, for the caller to close with the call's outcome. */
  async complete(
    first: Request,
    host: EffectHost,
    stream: PromptStream,
    reserve: () => Promise<void>,
  ): Promise<Completion> {
    const send = await this.#client;
    await reserve();
    let request = first;
    for (let tries = 1; ; tries++) {
      await this.#limiter.admit(host.signal);
      stream.open();
      try {
        return await this.#tryOnce(send, request, host, stream);
      } catch (error) {
        host.signal.throwIfAborted();
        const failure = providerErrorFrom(error);
        const message = this.#describe(failure);
        // Many models and servers refuse structured output, or some schemas. They can still be asked in words.
        const isSchemaRefused = request.schema && (failure.status === 400 || failure.status === 422);
        if (!failure.retryable && !isSchemaRefused) throw new Error(message);
        if (tries === MAX_TRIES) throw new Error(`${message} (after ${MAX_TRIES} tries)`);
        const waitMs = failure.retryAfterMs ?? backoffMs(BACKOFF, tries, Math.random());
        if (waitMs > this.#timeoutMs) throw new Error(`${message} (retry after ${Math.ceil(waitMs / 1000)} s)`);
        stream.close(message);
        // A reply that had begun is billed. Reserving again counts the first reservation as spent.
        if (stream.hasText) await reserve();
        if (isSchemaRefused) request = withSchemaInWords(request);
        else if (failure.status === 429 || failure.retryAfterMs !== undefined) this.#limiter.pause(waitMs);
        else await untilAborted(host.signal, (done) => systemClock.after(waitMs, done));
      }
    }
  }

  close(): void {
    this.#transport.close();
  }

  async #tryOnce(send: Send, request: Request, host: EffectHost, stream: PromptStream): Promise<Completion> {
    const controller = new AbortController();
    const { signal } = controller;
    const abort = () => controller.abort();
    const timer = setTimeout(abort, Math.min(this.#timeoutMs, 2 ** 31 - 1));
    host.signal.addEventListener("abort", abort);
    const onPiece = (text: string) => {
      timer.refresh();
      stream.write(text);
    };
    const isStreamed = host.followed || request.maxTokens > LONGEST_UNSTREAMED_TOKENS;
    try {
      host.signal.throwIfAborted();
      return await send(request, { signal, onPiece: isStreamed ? onPiece : undefined });
    } catch (error) {
      if (!signal.aborted || host.signal.aborted) throw error;
      throw new ProviderError(`timed out: it sent nothing for ${this.#timeoutMs} ms (CHIDORI_MODEL_TIMEOUT_MS)`, false);
    } finally {
      clearTimeout(timer);
      host.signal.removeEventListener("abort", abort);
    }
  }

  /** Secrets are scrubbed before the text is shortened, which could leave half of one. */
  #describe({ message }: ProviderError): string {
    const { name, key = "" } = this.#endpoint;
    const keyless = key.length >= SHORTEST_KEY ? message.replaceAll(key, "[REDACTED:key]") : message;
    return `${name} ${this.#context.secrets.redact(keyless).slice(0, MAX_ERROR_CHARS)}`;
  }
}
