import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createResident } from "../../src/actor/birth.ts";
import { systemClock } from "../../src/clock.ts";
import { ChidoriError } from "../../src/errors.ts";
import { openLmdb } from "../../src/store/lmdb.ts";
import { storeFile } from "../../src/store/location.ts";
import { Store } from "../../src/store/store.ts";
import { project } from "../support/project.ts";

function open(directory = project().dir) {
  const store = new Store(openLmdb(directory), systemClock, randomUUID);
  onTestFinished(() => store.close());
  return Object.assign(store, { directory });
}

/** An actor to hold mail and a journal. */
const holderIn = (store) =>
  store.write(
    (tx) => createResident(tx, { kind: "supervisor", entry: "root:", program: "", settings: "", input: {} }).id,
  );

const message = (name, payload = null) => ({ name, payload, from: null });

test("a bug in a transaction takes back all its writes, while a refusal affects only its own", async () => {
  const store = open();
  const set = (key, error?) =>
    store.write((tx) => {
      if (error instanceof ChidoriError) throw error;
      tx.setMemory("space", key, 1);
      if (error) throw error;
    });
  const outcomes = async (...writes) => (await Promise.allSettled(writes)).map(({ status }) => status);
  expect(await outcomes(set("a"), set("b", new Error("a bug")))).toEqual(["rejected", "rejected"]);
  expect(await outcomes(set("c", new ChidoriError("INVALID", "no")), set("d"))).toEqual(["rejected", "fulfilled"]);
  expect(store.memories("space", "").map(({ key }) => key)).toEqual(["d"]);
});

test("writes run in order and see those before them, and nobody else sees them until they are on disk", async () => {
  const store = open();
  const increment = () =>
    store.write((tx) => {
      const count = tx.memory("space", "count")?.value ?? 0;
      tx.setMemory("space", "count", count + 1);
      return count;
    });
  const writes = Array.from({ length: 5000 }, increment);
  expect(store.memory("space", "count")).toBeUndefined();
  expect(await Promise.all(writes)).toEqual([...writes.keys()]);
  expect(store.memory("space", "count").value).toBe(5000);
});

test("any text comes back exactly, as a name or in a value, however long", async () => {
  const store = open();
  const id = await holderIn(store);
  const long = "語".repeat(5000);
  const texts = [
    "\ud800",
    "a\udc00",
    "\0",
    "\0\0",
    "a\u0001b",
    "\ufeffx",
    "__proto__",
    "😀".repeat(300),
    long,
    `${long}!`,
  ];
  const holding = (text) => ({ ...JSON.parse('{"__proto__":1}'), text, large: text.repeat(3000).slice(0, 9001) });
  await store.write((tx) => {
    for (const text of texts) {
      tx.setMemory(text, text, holding(text));
      tx.putMail(id, message(text, holding(text)));
      tx.putReceipt(text, text, 1000_000, 1);
      tx.setName(id, text, id);
      tx.append(id, [{ is: "settle", at: 0, seq: 1, value: holding(text) }]);
    }
  });
  for (const [index, text] of texts.entries()) {
    const read = [
      store.memories(text, text)[0].value,
      store.firstMail(id, text).payload,
      store.chunk(id, 1)[index].value,
    ];
    expect(read.map((value) => JSON.stringify(value))).toEqual(Array(3).fill(JSON.stringify(holding(text))));
    expect(store.named(id, text).id).toBe(id);
  }
});

test("a mailbox that is filled and emptied without end keeps its order, and the file stops growing", async () => {
  const store = open();
  const id = await holderIn(store);
  const sizes = [];
  let [sent, taken] = [0, 0];
  for (let round = 0; round < 200; round++) {
    await store.write((tx) => {
      for (let left = 250; left > 0; left--) tx.putMail(id, message("job", [sent, "x".repeat((sent++ % 50) ** 2)]));
    });
    // Read from outside a transaction, as actors do. A reader left open would keep pages from being reused.
    const batch = store.mail(store.require(id)).slice(0, round % 2 === 0 ? 100 : 400);
    expect(batch.every(({ payload }) => payload[0] === taken++)).toBe(true);
    await store.write((tx) => batch.map((mail) => tx.removeMail(id, mail)));
    sizes.push(statSync(storeFile(store.directory)).size);
  }
  expect([taken, store.census().mail]).toEqual([sent, 0]);
  expect(sizes.at(-1)).toBeLessThan(sizes[50] * 1.5);
});

test("a backup taken amid writes is a store as of one commit", async () => {
  const store = open();
  const id = await holderIn(store);
  let isWriting = true;
  const write = () => store.write((tx) => tx.putMail(id, message("job", "x".repeat(5000))));
  await Promise.all(Array.from({ length: 1000 }, write));
  const writing = (async () => {
    while (isWriting) await write();
  })();
  const { dir } = project();
  await store.disk.backup(dir);
  isWriting = false;
  await writing;
  const copy = open(dir);
  const { mailCount } = copy.require(id);
  expect(mailCount).toBeGreaterThanOrEqual(1000);
  expect([copy.mail(copy.require(id)).length, copy.census().mail]).toEqual([mailCount, mailCount]);
});
