import { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import util from "util/util.js";
import { unsupportedMembers } from "./support/unsupported.ts";

// The `util` package follows Node 8. Formatting comes from a current Node.
export default Object.assign(util, {
  ...unsupportedMembers("util", "parseArgs parseEnv styleText MIMEType MIMEParams getSystemErrorName"),
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
  // Loaded late, because it requires this module.
  isDeepStrictEqual: (a: unknown, b: unknown): boolean =>
    require("assert/build/internal/util/comparisons.js").isDeepStrictEqual(a, b),
  TextDecoder,
  TextEncoder,
  toUSVString: (text: string) => String(text).toWellFormed(),
});
