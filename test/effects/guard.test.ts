// The guard as a pure function: no address in this file is dialled.
import { expect, test } from "vitest";
import { AddressGuard } from "../../src/effects/http/guard.ts";

const guard = (exemptions = "") => new AddressGuard(exemptions, expect.unreachable);

test("only public addresses pass", () => {
  const refused = `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1
    172.31.255.255 192.0.0.1 192.0.2.1 192.168.1.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1
    255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1
    2002:7f00:1:: 3fff::1 4000::1 fc00::1 fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1`.split(/\s+/);
  const passed = "8.8.8.8 100.128.0.1 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808".split(" ");
  expect(refused.filter((address) => guard().permits("a.test", address))).toEqual([]);
  expect(passed.filter((address) => !guard().permits("a.test", address))).toEqual([]);
});

test("an exemption covers its host name, address or range, and nothing else", () => {
  const some = guard(" Wiki.Internal , 10.1.0.0/16,192.168.0.7,[::1],fd00::/8,");
  expect(some.permits("wiki.internal.", "172.16.0.1")).toBe(true);
  expect(some.permits("a.wiki.internal", "172.16.0.1")).toBe(false);
  const addresses = ["10.1.2.3", "10.2.0.1", "192.168.0.7", "::ffff:192.168.0.7", "192.168.0.8", "::1", "fd00::2"];
  expect(addresses.map((address) => some.permits("a.test", address))).toEqual([
    true,
    false,
    true,
    true,
    false,
    true,
    true,
  ]);
  expect(guard("*").permits("a.test", "10.0.0.1")).toBe(true);
});

test("a malformed exemption is reported and exempts nothing", () => {
  const warnings = [];
  const some = new AddressGuard("http://localhost,127.0.0.1:80,10/8", (text) => warnings.push(text));
  expect(warnings).toHaveLength(3);
  expect(some.permits("localhost", "127.0.0.1")).toBe(false);
});
