// Long journals and deep mailboxes.
import assert from "node:assert/strict";
import { ASKER, agent, COUNTER, flood, median, Rig, report, sized, THREE_STEPS, timeMs } from "./rig.ts";

/** How long a daemon that has just started, and has run something else, takes to wake an agent and get its answer. */
async function wakeMs(rig, name, expected) {
  const samples = [];
  while (samples.length < 3) {
    const daemon = await rig.daemon();
    await daemon.run("steps.ts");
    samples.push(await timeMs(async () => assert.equal((await daemon.run("asker.ts", { name })).output, expected)));
    await daemon.stop();
  }
  return median(samples);
}

const FILES = { "counter.ts": COUNTER, "asker.ts": ASKER, "steps.ts": agent(THREE_STEPS) };

export async function replay() {
  const records = sized(100_000);
  await using rig = new Rig({
    ...FILES,
    "long.ts": agent(`for (let i = 0; i < ${records}; i++) await chidori.step("i", () => i);`),
  });
  const daemon = await rig.daemon();
  rig.cli(["agents", "spawn", "counter.ts", "--name", "long"]);
  const tookMs = await timeMs(async () => {
    flood(rig, "long", records - 1);
    await daemon.run("asker.ts", { name: "long" });
  });
  report(`one agent takes ${records} messages from \`agents send --stdin\``, (records * 1000) / tookMs, "messages/s");
  await daemon.stop();
  report(
    "waking it: replay of a journal of messages",
    (records * 1000) / (await wakeMs(rig, "long", records - 1)),
    "records/s",
  );
  let runId = "";
  report(`chidori run, of ${records} steps`, await timeMs(() => ({ runId } = rig.cli(["run", "long.ts"]))), "ms");
  report("chidori verify, of that run", await timeMs(() => rig.cli(["verify", "long.ts", runId])), "ms");
  report("chidori trace, of that run", await timeMs(() => rig.cli(["trace", runId])), "ms");
}

export async function continuing() {
  await using rig = new Rig(FILES);
  const counts = [1000, sized(1_000_000)];
  const daemon = await rig.daemon();
  for (const count of counts) {
    rig.cli(["agents", "spawn", "counter.ts", "--name", `after-${count}`, "-i", "every=500"]);
    for (let sent = 0; sent < count; sent += 50_000) {
      flood(rig, `after-${count}`, Math.min(50_000, count - sent));
      await daemon.run("asker.ts", { name: `after-${count}` });
    }
  }
  await daemon.stop();
  for (const count of counts)
    report(
      `waking an agent that uses continueAsNew, after ${count} messages`,
      await wakeMs(rig, `after-${count}`, count),
      "ms",
    );
}

export async function mailbox() {
  await using rig = new Rig(FILES);
  const daemon = await rig.daemon();
  for (const depth of [0, sized(99_000)]) {
    const name = `deep-${depth}`;
    rig.cli(["agents", "spawn", "counter.ts", "--name", name]);
    if (depth > 0) flood(rig, name, depth, "unwanted");
    const samples = [];
    while (samples.length < 1000) samples.push(await timeMs(() => daemon.run("asker.ts", { name })));
    report(`a session asks an agent that skips ${depth} unwanted messages`, median(samples), "ms");
  }
}
