// An OTLP collector on loopback, over gRPC or HTTP.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { onTestFinished } from "vitest";

/** A message's values by field number. The numbers below are those of opentelemetry/proto/trace/v1/trace.proto. */
function fields(bytes = new Uint8Array()) {
  const found = {};
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) {
    const [number, type] = reader.tag();
    found[number] ??= [];
    if (type === WireType.LengthDelimited) found[number].push(Buffer.from(reader.bytes()));
    else found[number].push(type === WireType.Varint ? Number(reader.int64()) : reader.skip(type));
  }
  return found;
}

function anyValue(bytes) {
  const { 1: text, 2: flag, 3: integer, 5: array } = fields(bytes);
  if (array) return (fields(array[0])[1] ?? []).map(anyValue);
  return flag ? flag[0] === 1 : (text?.[0].toString() ?? integer?.[0]);
}

const attributes = (pairs = []) =>
  Object.fromEntries(pairs.map((pair) => fields(pair)).map((pair) => [pair[1][0].toString(), anyValue(pair[2][0])]));
const hex = (field) => field?.[0].toString("hex") || undefined;

function spansIn(request) {
  return fields(request)[1].flatMap((resourceSpans) => {
    const { 1: resource, 2: scopes } = fields(resourceSpans);
    const service = attributes(fields(resource[0])[1])["service.name"];
    return scopes.flatMap((scope) =>
      fields(scope)[2].map((bytes) => {
        const span = fields(bytes);
        return {
          service,
          traceId: hex(span[1]),
          id: hex(span[2]),
          parent: hex(span[4]),
          name: span[5][0].toString(),
          isClient: span[6][0] === 3,
          failed: fields(span[15]?.[0])[3]?.[0] === 2,
          links: (span[13] ?? []).map((link) => hex(fields(link)[2])),
          attributes: attributes(span[9]),
        };
      }),
    );
  });
}

/** `env` points a process at it, and `spans` fills as they arrive. */
export async function collector(protocol = "grpc") {
  const spans = [];
  let port: number;
  if (protocol === "grpc") {
    const server = new Server();
    const take = ({ request }, respond) => respond(null, Buffer.alloc(0), void spans.push(...spansIn(request)));
    const raw = (bytes) => bytes;
    server.register("/opentelemetry.proto.collector.trace.v1.TraceService/Export", take, raw, raw, "unary");
    port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
    onTestFinished(() => server.forceShutdown());
  } else {
    const server = createServer(async (request, response) => {
      if (request.url === "/v1/traces") spans.push(...spansIn(await buffer(request)));
      response.end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    port = server.address().port;
    onTestFinished(() => void server.close());
  }
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
    ...(protocol !== "grpc" && { OTEL_EXPORTER_OTLP_PROTOCOL: protocol }),
  };
  return { spans, env, named: (name) => spans.filter((span) => span.name === name) };
}
