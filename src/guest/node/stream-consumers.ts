import { type Data, toBuffer } from "./support/bytes.ts";
import { unsupported } from "./support/unsupported.ts";

type Source = AsyncIterable<Data>;

const buffer = async (source: Source) => Buffer.concat(await Array.fromAsync(source, (chunk) => toBuffer(chunk)));
const text = async (source: Source) => new TextDecoder().decode(await buffer(source));

export default {
  buffer,
  text,
  json: async (source: Source): Promise<unknown> => JSON.parse(await text(source)),
  arrayBuffer: async (source: Source) => Uint8Array.from(await buffer(source)).buffer,
  blob: unsupported("stream/consumers.blob"),
};
