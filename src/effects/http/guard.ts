// Keeps agents' requests off the private network. Pure: `connections.ts` applies it to the address being dialled.
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { bareHost } from "../hostname.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

const VARIABLE = "CHIDORI_HTTP_ALLOW_HOSTS";
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

export class GuardRefusal extends Error {
  constructor(cause: string) {
    super(`SSRF protection: ${cause}`);
  }

  static ofAddress(hostname: string, address: string): GuardRefusal {
    const what = hostname === address ? `${address} is` : `${hostname} resolves to ${address}, which is`;
    return new GuardRefusal(`${what} not a public address. To allow it, add ${hostname} to ${VARIABLE}.`);
  }

  static ofScheme(scheme: string): GuardRefusal {
    return new GuardRefusal(`only http and https URLs can be fetched, not ${scheme} ones, whatever ${VARIABLE} says.`);
  }
}

export class AddressGuard {
  readonly #names = new Set<string>();
  readonly #ranges: [Address, number][] = [];

  /** An entry that is no host name, address or range exempts nothing, and is reported. */
  constructor(exemptions: string, warn: (text: string) => void) {
    for (const entry of exemptions.split(",").map((text) => bareHost(text.trim()))) {
      if (isIP(entry)) {
        const address = ipaddr.process(entry);
        this.#ranges.push([address, address.toByteArray().length * 8]);
      } else if (ipaddr.isValidCIDR(entry) && isIP(entry.slice(0, entry.indexOf("/")))) {
        this.#ranges.push(ipaddr.parseCIDR(entry));
      } else if (/^(\*|[\w.-]+)$/.test(entry)) this.#names.add(entry);
      else if (entry)
        warn(`Ignoring "${entry}" in ${VARIABLE}: use a host name, an IP or a CIDR, with no scheme or port.`);
    }
  }

  /** Whether a request for `hostname` may be sent to `addressText`. */
  permits(hostname: string, addressText: string): boolean {
    if (this.#names.has("*") || this.#names.has(bareHost(hostname))) return true;
    const address = ipaddr.process(addressText);
    return (
      isPublic(address) || this.#ranges.some((range) => range[0].kind() === address.kind() && address.match(range))
    );
  }
}

function isPublic(address: Address): boolean {
  if (address instanceof ipaddr.IPv6) {
    // An IPv6-only network reaches IPv4 hosts through this prefix.
    if (address.match(NAT64)) return isPublic(ipaddr.fromByteArray(address.toByteArray().slice(12)));
    if (!address.match(GLOBAL_UNICAST)) return false;
  }
  return address.range() === "unicast";
}
