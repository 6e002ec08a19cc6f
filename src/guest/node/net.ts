import ipaddr from "ipaddr.js";
import { unsupportedMembers } from "./support/unsupported.ts";

const isIPv4 = (text: string) => ipaddr.IPv4.isValidFourPartDecimal(String(text));
const isIPv6 = (text: string) => ipaddr.IPv6.isValid(String(text));

export default {
  ...unsupportedMembers("net", "BlockList connect createConnection createServer Server Socket SocketAddress"),
  isIPv4,
  isIPv6,
  isIP: (text: string) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
};
