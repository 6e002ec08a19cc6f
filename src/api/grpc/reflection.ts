// Server reflection. Its library takes longer to load than the rest of the server, so the first call loads it.
import type { handleBidiStreamingCall, MethodDefinition, Server, ServerDuplexStream } from "@grpc/grpc-js";

type Loaded = MethodDefinition<unknown, unknown> & { handle: handleBidiStreamingCall<unknown, unknown> };

const PATHS = ["v1", "v1alpha"].map((version) => `/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`);

export function addReflection(server: Server, onBug: (error: unknown) => void): void {
  let loading: Promise<Map<string, Loaded>> | undefined;
  for (const path of PATHS) {
    // Nothing is decoded before the handler reads, so `method` is there in time.
    let method: Loaded;
    const handle = async (call: ServerDuplexStream<unknown, unknown>) => {
      loading ??= load();
      try {
        method = (await loading).get(path) as Loaded;
        method.handle(call);
      } catch (error) {
        onBug(error);
        call.emit("error", error);
      }
    };
    const serialize = (response: unknown) => method.responseSerialize(response);
    server.register(path, handle, serialize, (bytes) => method.requestDeserialize(bytes), "bidi");
  }
}

async function load(): Promise<Map<string, Loaded>> {
  const [{ ReflectionService }, { DESCRIPTORS }] = await Promise.all([
    import("@grpc/reflection"),
    import("../../gen/descriptors.ts"),
  ]);
  const fileDescriptorProtos = DESCRIPTORS.map((descriptor) => Buffer.from(descriptor, "base64"));
  const methods = new Map<string, Loaded>();
  const files = { format: "Protocol Buffer 3 EnumDescriptorProto", type: {}, fileDescriptorProtos } as const;
  new ReflectionService({ files }).addToServer({
    addService(service, handlers) {
      const method = service.ServerReflectionInfo as MethodDefinition<unknown, unknown>;
      methods.set(method.path, { ...method, handle: handlers.ServerReflectionInfo as Loaded["handle"] });
    },
  });
  return methods;
}
