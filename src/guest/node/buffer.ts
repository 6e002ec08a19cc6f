import { bytesOf } from "../byte-view.ts";

const MAX_LENGTH = 2 ** 31 - 1;
const MAX_STRING_LENGTH = 2 ** 29 - 24;

export default {
  Buffer,
  SlowBuffer: (size: number) => Buffer.alloc(size),
  atob,
  btoa,
  INSPECT_MAX_BYTES: 50,
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH },
  isAscii: (data: ArrayBuffer | ArrayBufferView) => bytesOf(data).every((byte) => byte < 0x80),
  isUtf8: (data: ArrayBuffer | ArrayBufferView) =>
    Buffer.from(Buffer.from(bytesOf(data)).toString()).equals(bytesOf(data)),
};
