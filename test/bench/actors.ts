// Many actors at once.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, COUNTER, inParallel, median, medianMs, Rig, report, sized, THREE_STEPS, timeMs } from "./rig.ts";

export async function actors() {
  await using rig = new Rig({
    "link.ts": agent(
      `return input.depth ? 1 + (await (await chidori.actors.spawn("link.ts", { depth: input.depth - 1 })).join()).output : 0;`,
    ),
    "fan.ts": agent(`
      const handles = await Promise.all(Array.from({ length: input.width }, () => chidori.actors.spawn("link.ts")));
      return (await Promise.all(handles.map((handle) => handle.join()))).filter(({ status }) => status === "completed").length;`),
    "player.ts": agent(`
      for (let n = 0; n < input.rounds; n++) {
        if (input.serves) await chidori.actors.send(input.other, "ball", n);
        if ((await chidori.receive("ball")).payload !== n) throw new Error("out of order");
        if (!input.serves) await chidori.actors.send(input.other, "ball", n);
      }`),
    "pairs.ts": agent(`
      const players = [];
      for (const [side, other] of ["ba", "ab"]) {
        const spawn = (k) => chidori.actors.spawn("player.ts", { ...input, serves: side === "a", other: other + k }, { name: side + k });
        players.push(...(await Promise.all(Array.from({ length: 100 }, (_, k) => spawn(k)))));
      }
      return (await Promise.all(players.map((player) => player.join()))).every(({ status }) => status === "completed");`),
  });
  const daemon = await rig.daemon();
  const expecting = (file, input, output) =>
    timeMs(async () => assert.equal((await daemon.run(file, input)).output, output));
  const [width, rounds] = [sized(10_000), sized(500)];
  report("a chain of actors 100 deep", await expecting("link.ts", { depth: 100 }, 100), "ms");
  report(`one run spawns and joins ${width} actors`, await expecting("fan.ts", { width }, width), "ms");
  await expecting("pairs.ts", { rounds: 50 }, true);
  report(
    "100 pairs of actors play ping-pong",
    (200 * rounds * 1000) / (await expecting("pairs.ts", { rounds }, true)),
    "messages/s",
  );
}

async function restart(rig, what) {
  const samples = [];
  let daemon = null;
  while (samples.length < 5) {
    await daemon?.stop("SIGKILL");
    samples.push(await timeMs(async () => (daemon = await rig.daemon())));
  }
  await daemon.run("steps.ts");
  await sleep(2000);
  report(`${what}: start-up`, median(samples), "ms");
  report(`${what}: resident memory, with executors`, daemon.memoryMb(), "MB");
  return daemon;
}

async function inspect(rig, daemon, what) {
  for (const command of [["runs"], ["tree"], ["stats"]])
    report(`${what}: chidori ${command}`, await medianMs(() => rig.cli(command), 3), "ms");
  report(
    `${what}: /metrics`,
    await medianMs(async () => (await fetch(`http://127.0.0.1:${daemon.port}/metrics`)).text()),
    "ms",
  );
}

export async function fleet() {
  const count = sized(100_000);
  await using rig = new Rig({
    "counter.ts": COUNTER,
    "steps.ts": agent(THREE_STEPS),
    "spawner.ts": agent(
      `await Promise.all(Array.from({ length: 100 }, () => chidori.agents.spawn("counter.ts", {}, { name: "n" + input.first++ })));`,
    ),
  });
  let daemon = await restart(rig, "an empty store");
  const idleFrom = daemon.cpuMs();
  await sleep(10_000);
  report("an idle daemon's CPU time in 10 s", daemon.cpuMs() - idleFrom, "ms");
  const spawningMs = await timeMs(() =>
    inParallel(count / 100, (k) => daemon.run("spawner.ts", { first: k * 100 }), 4),
  );
  report("spawning agents", (count * 1000) / spawningMs, "agents/s");
  await sleep(3000);
  report("just after spawning them: memory that is not the store's pages", daemon.memoryMb("RssAnon"), "MB");
  await daemon.stop();
  const what = `${count} hibernating agents`;
  daemon = await restart(rig, what);
  await inspect(rig, daemon, what);
  const { dashboardMs } = await import("./watchers.ts");
  report(`${what}: the dashboard shows its tree`, await dashboardMs(daemon), "ms");
}

export async function history() {
  const count = sized(1_000_000);
  await using rig = new Rig({ "steps.ts": agent(THREE_STEPS) });
  let daemon = await rig.daemon();
  const tookMs = await timeMs(() => inParallel(count, () => daemon.run("steps.ts")));
  report(`making ${count} runs`, (count * 1000) / tookMs, "runs/s");
  await daemon.stop();
  daemon = await restart(rig, `${count} runs`);
  await inspect(rig, daemon, `${count} runs`);
}
