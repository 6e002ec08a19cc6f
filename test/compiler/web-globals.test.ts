import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { expectLikeNode } from "./like-node.ts";

test("text, base64, URLs, cloning and digests behave as in Node", () =>
  expectLikeNode("", [
    '[...new TextEncoder().encode("é😀\\ud800")]',
    'new TextEncoder().encodeInto("aé😀", new Uint8Array(4))',
    "new TextDecoder().decode(new Uint8Array([0xef, 0xbb, 0xbf, 0x61, 0xff]))",
    '((d) => d.decode(Uint8Array.of(0xc3), { stream: true }) + d.decode(Uint8Array.of(0xa9)))(new TextDecoder("utf-8"))',
    '[new TextDecoder("utf-16le").decode(Uint8Array.of(0xe9, 0)), new TextDecoder("latin1").decode(Uint8Array.of(0xe9))]',
    '!new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff))',
    '[btoa("a\\xff"), atob(" Yf 8= "), atob("YQ"), atob("YR==")]',
    '!btoa("😀")',
    '!atob("a")',
    '!atob("YQ=")',
    'new URL("../c d?q=é#h", "HTTPS://u:p@Bücher.example:443/a/b/")',
    '((u) => (u.searchParams.append("a b", "&"), (u.port = "81"), u.href))(new URL("http://[::1]/?z=1"))',
    '[URL.canParse("nope"), URL.parse("nope"), [...new URLSearchParams("?a=1&a=2+3")], String(new URLSearchParams({ k: "é" }))]',
    '!new URL("nope")',
    "((c) => [c.d.getTime(), [...c.m], [...c.b], c.r.flags, c.e.name, String(c.n)])(structuredClone({ d: new Date(5), m: new Map([[1, 2]]), b: Uint8Array.of(1), r: /a/g, e: new RangeError(), n: 1n }))",
    "((a) => ((a.self = a), ((c) => [c !== a, c.self === c])(structuredClone(a))))({})",
    "!structuredClone({ f() {} })",
    'Promise.all(["SHA-1", "SHA-256", { name: "sha-512" }].map(async (a) => Buffer.from(await crypto.subtle.digest(a, Uint8Array.of(0, 1, 2).subarray(1))).toString("hex")))',
    '!crypto.subtle.digest("MD5", new Uint8Array())',
    '!crypto.subtle.digest("SHA-1", "text")',
  ]));

test("events and abort signals behave as in Node", () =>
  expectLikeNode(
    `const heard = (act) => { const log = []; act(new EventTarget(), log); return log; };
     const aborted = (signal) => new Promise((resolve) => { setTimeout(() => {}, 20); signal.onabort = () => resolve(signal.reason.name); });`,
    [
      'heard((t, log) => { const f = (e) => log.push(e.target === t); t.addEventListener("x", f); t.addEventListener("x", f); t.addEventListener("x", { handleEvent: () => log.push("once") }, { once: true }); t.dispatchEvent(new Event("x")); t.dispatchEvent(new Event("x")); })',
      'heard((t, log) => { const late = () => log.push("removed"); t.addEventListener("x", (e) => { t.removeEventListener("x", late); e.preventDefault(); }); t.addEventListener("x", late); log.push(t.dispatchEvent(new Event("x", { cancelable: true })), t.dispatchEvent(new Event("x"))); })',
      'heard((t, log) => { t.addEventListener("x", (e) => { log.push(e.detail); e.stopImmediatePropagation(); }); t.addEventListener("x", () => log.push("stopped")); t.dispatchEvent(new CustomEvent("x", { detail: 1 })); })',
      'heard((t, log) => { const c = new AbortController(); t.addEventListener("x", () => log.push("heard"), { signal: c.signal }); c.signal.addEventListener("abort", () => log.push("abort")); c.abort(); c.abort(); t.dispatchEvent(new Event("x")); })',
      "((r) => [r.name, r.code, r.message, r instanceof DOMException, r instanceof Error])(AbortSignal.abort().reason)",
      '((c) => ((s) => [s.aborted, c.abort("why"), s.aborted, s.reason])(AbortSignal.any([c.signal])))(new AbortController())',
      "aborted(AbortSignal.timeout(1))",
      "!AbortSignal.abort().throwIfAborted()",
      "!new AbortSignal()",
    ],
  ));

test("a listener's error fails the run, after the other listeners", async () => {
  const p = project({
    "agent.ts": agent(`
      const target = new EventTarget();
      target.addEventListener("x", () => { throw new Error("from a listener"); });
      target.addEventListener("x", () => console.log("still heard"));
      target.dispatchEvent(new Event("x"));
      await new Promise((resolve) => setTimeout(resolve, 1));`),
  });
  const { code, stderr } = await p.cli(["run", "agent.ts"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/still heard.*from a listener.*agent\.ts:6/s);
});
