// Puts handlers, which know only promises and async iterables, on a grpc-js server.
import { once } from "node:events";
import {
  Metadata,
  type Server,
  type ServerDuplexStream,
  type ServerUnaryCall,
  type sendUnaryData,
} from "@grpc/grpc-js";
import { ChidoriError } from "../../errors.ts";
import { deserializer, pathOf, type Rpcs, type ServiceDefinition, serializer } from "./rpc.ts";
import { ERROR_CODE_TRAILER, statusOf } from "./status.ts";

export interface Serving {
  /** Aborts when the server begins to stop, with the refusal that streams then end on. */
  stopping: AbortSignal;
  /** Hears of an error that is no refusal. */
  onBug(error: unknown): void;
}

type Unary = (request: unknown) => Promise<unknown>;
type Streaming = (request: unknown, signal: AbortSignal) => AsyncIterable<unknown>;
type Stream = ServerDuplexStream<unknown, unknown> & { request?: unknown };

export function bindService<S extends ServiceDefinition>(
  server: Server,
  service: S,
  handlers: Rpcs<S>,
  serving: Serving,
): void {
  for (const [name, method] of Object.entries(service.methods)) {
    const handle = method.responseStream
      ? (call: Stream) => stream(call, handlers[name] as Streaming, method.requestStream, serving)
      : (call: ServerUnaryCall<unknown, unknown>, respond: sendUnaryData<unknown>) =>
          (handlers[name] as Unary)(call.request).then(
            (response) => respond(null, response),
            (error) => respond(failure(error, serving)),
          );
    const type = method.requestStream ? "bidi" : method.responseStream ? "serverStream" : "unary";
    const [serialize, deserialize] = [serializer(method.responseType), deserializer(method.requestType)];
    server.register(pathOf(service, method), handle, serialize, deserialize, type);
  }
}

async function stream(call: Stream, handler: Streaming, takesStream: boolean, serving: Serving): Promise<void> {
  const ended = new AbortController();
  const { signal } = ended;
  const stop = () => ended.abort(serving.stopping.reason);
  call.once("cancelled", () => ended.abort());
  serving.stopping.addEventListener("abort", stop, { signal });
  try {
    for await (const response of handler(takesStream ? requestsOf(call, signal) : call.request, signal)) {
      if (call.cancelled) return;
      if (!call.write(response)) await once(call, "drain", { signal });
    }
    signal.throwIfAborted();
    call.end();
  } catch (error) {
    if (!call.cancelled) call.emit("error", failure(signal.aborted ? signal.reason : error, serving));
  } finally {
    ended.abort();
  }
}

/** A stream's own iterator cannot be interrupted without destroying the half that still has responses to send. */
async function* requestsOf(call: Stream, signal: AbortSignal): AsyncIterable<unknown> {
  let wake = () => {};
  const awaken = () => wake();
  call.on("readable", awaken).on("end", awaken);
  signal.addEventListener("abort", awaken);
  while (!signal.aborted && !call.readableEnded) {
    const request = call.read();
    if (request !== null) yield request;
    else await new Promise<void>((resolve) => (wake = resolve));
  }
}

function failure(error: unknown, serving: Serving) {
  const metadata = new Metadata();
  if (error instanceof ChidoriError) metadata.set(ERROR_CODE_TRAILER, error.code);
  else serving.onBug(error);
  const { code, message } = statusOf(error);
  return { code, details: message, metadata };
}
