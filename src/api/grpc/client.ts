import { PassThrough, Readable } from "node:stream";
import { Client, credentials, Metadata, type ServiceError, status } from "@grpc/grpc-js";
import { ChidoriError, type ErrorCode } from "../../errors.ts";
import {
  CHANNEL_OPTIONS,
  deserializer,
  type MethodDefinition,
  pathOf,
  type Rpcs,
  type ServiceDefinition,
  serializer,
} from "./rpc.ts";
import { ERROR_CODE_TRAILER } from "./status.ts";

/** A connection to a daemon. Its calls fail with a `ChidoriError`. */
export class Connection {
  readonly #address: string;
  readonly #client: Client;
  readonly #metadata = new Metadata();

  /** `address` is `host:port`, `https://host:port` for TLS, or `unix:<path>`. */
  constructor(address: string, key?: string) {
    this.#address = address;
    const security = address.startsWith("https://") ? credentials.createSsl() : credentials.createInsecure();
    const options = { ...CHANNEL_OPTIONS, "grpc.enable_retries": 0, "grpc.enable_http_proxy": 0 };
    this.#client = new Client(address.replace(/^https?:\/\/(.*?)\/?$/, "$1"), security, options);
    if (key) this.#metadata.set("authorization", `Bearer ${key}`);
  }

  service<S extends ServiceDefinition>(service: S): Rpcs<S> {
    const calls = Object.entries(service.methods).map(([name, method]) => {
      const wire = [
        pathOf(service, method),
        serializer(method.requestType),
        deserializer(method.responseType),
      ] as const;
      const call = (request: unknown, signal: AbortSignal) =>
        method.responseStream ? this.#stream(wire, method, request, signal) : this.#unary(wire, request);
      return [name, call];
    });
    return Object.fromEntries(calls);
  }

  close(): void {
    this.#client.close();
  }

  #unary(wire: Wire, request: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#client.makeUnaryRequest(...wire, request, this.#metadata, (error, response) =>
        error ? reject(this.#explain(error)) : resolve(response),
      );
    });
  }

  async *#stream(wire: Wire, method: MethodDefinition, request: unknown, signal: AbortSignal): AsyncIterable<unknown> {
    const duplex = method.requestStream ? this.#client.makeBidiStreamRequest(...wire, this.#metadata) : undefined;
    const call = duplex ?? this.#client.makeServerStreamRequest(...wire, request, this.#metadata);
    let failure: unknown;
    const cancel = () => call.cancel();
    signal.addEventListener("abort", cancel);
    // The call's own iterator would throw at a bad status, and drop the responses that came before it.
    const responses = call.pipe(new PassThrough({ objectMode: true }));
    call.on("error", (error: ServiceError) => {
      failure = this.#explain(error);
    });
    if (duplex) {
      // A fault in the requests ends them. It is thrown once those before it are answered, unless one was refused.
      const requests = async function* () {
        try {
          yield* request as AsyncIterable<unknown>;
        } catch (error) {
          failure ??= error;
        }
      };
      Readable.from(requests(), { highWaterMark: 1 }).pipe(duplex);
    }
    try {
      yield* responses;
      if (failure && !signal.aborted) throw failure;
    } finally {
      signal.removeEventListener("abort", cancel);
      cancel();
    }
  }

  #explain({ code, details, metadata }: ServiceError): ChidoriError {
    const [refusal] = metadata.get(ERROR_CODE_TRAILER);
    if (refusal) return new ChidoriError(refusal as ErrorCode, details);
    if (code === status.UNAUTHENTICATED) {
      return new ChidoriError("INVALID", `The daemon at ${this.#address} wants a valid key.`, "Set CHIDORI_API_KEY.");
    }
    if (code === status.RESOURCE_EXHAUSTED) return new ChidoriError("TOO_LARGE", `${details}.`);
    if (code !== status.UNAVAILABLE && code !== status.CANCELLED) {
      return new ChidoriError("UNAVAILABLE", `The call to the daemon at ${this.#address} failed: ${details}`);
    }
    const reason = details.replace(/^.*Last error: (Error: )?|\.? ?Resolution note:.*$/gs, "").split("\n")[0];
    return new ChidoriError(
      "UNAVAILABLE",
      `No answer from a daemon at ${this.#address} (${reason}).`,
      "Start one with `chidorid`, or check that the address is its --grpc one.",
    );
  }
}

type Wire = readonly [string, ReturnType<typeof serializer>, ReturnType<typeof deserializer>];
