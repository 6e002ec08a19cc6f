// What the server and the client share: a generated service definition, seen as promises and async iterables.

interface Codec<T> {
  encode(message: T): { finish(): Uint8Array };
  decode(bytes: Uint8Array): T;
}

export interface MethodDefinition {
  name: string;
  requestType: Codec<unknown>;
  requestStream: boolean;
  responseType: Codec<unknown>;
  responseStream: boolean;
}

export interface ServiceDefinition {
  fullName: string;
  methods: Record<string, MethodDefinition>;
}

type RequestOf<M extends MethodDefinition> = ReturnType<M["requestType"]["decode"]>;
type ResponseOf<M extends MethodDefinition> = ReturnType<M["responseType"]["decode"]>;

/** Aborting `signal` ends a stream. No method takes a stream and answers once. */
type Method<M extends MethodDefinition> = M["responseStream"] extends true
  ? (
      request: M["requestStream"] extends true ? AsyncIterable<RequestOf<M>> : RequestOf<M>,
      signal: AbortSignal,
    ) => AsyncIterable<ResponseOf<M>>
  : (request: RequestOf<M>) => Promise<ResponseOf<M>>;

/** A service's handlers and its client have this one shape, so a command can call either. */
export type Rpcs<S extends ServiceDefinition> = { [Name in keyof S["methods"]]: Method<S["methods"][Name]> };

export const pathOf = (service: ServiceDefinition, method: MethodDefinition): string =>
  `/${service.fullName}/${method.name}`;

export const serializer =
  (codec: Codec<unknown>) =>
  (message: unknown): Buffer => {
    const bytes = codec.encode(message).finish();
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  };

export const deserializer =
  (codec: Codec<unknown>) =>
  (bytes: Buffer): unknown =>
    codec.decode(bytes);

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** grpc-js defaults to 4 MiB messages and no keepalive, with which a vanished peer holds its streams for ever. */
export const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
  "grpc.keepalive_time_ms": 30_000,
  "grpc.keepalive_timeout_ms": 20_000,
  "grpc.enable_channelz": 0,
};

/** The name of the daemon's unix socket. */
export const CONTROL_SOCKET = "control.sock";
