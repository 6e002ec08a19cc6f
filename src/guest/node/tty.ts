import { unsupportedMembers } from "./support/unsupported.ts";

export default { ...unsupportedMembers("tty", "ReadStream WriteStream"), isatty: () => false };
