// Short runs, with other code and other inputs than the peers' workload has.
import assert from "node:assert/strict";
import { agent, inParallel, medianMs, perSecond, Rig, report, sized, THREE_STEPS } from "./rig.ts";

export async function variety() {
  const names = Array.from({ length: sized(200) }, (_, k) => `agent-${k}.ts`);
  await using rig = new Rig({
    ...Object.fromEntries(names.map((name, k) => [name, agent(`input.n = ${k}; ${THREE_STEPS}`)])),
    "zod.ts": agent(
      `Input.parse(input); ${THREE_STEPS}`,
      `import { z } from "zod"; const Input = z.object({ n: z.number() });`,
    ),
    "echo.ts": agent(`return await chidori.step("echo", () => input.text);`),
  });
  const daemon = await rig.daemon();
  const rate = async (task, callers?) => (await perSecond(task, 2, callers)) && perSecond(task, 5, callers);
  report("one agent file", await rate(() => daemon.run(names[0])), "runs/s");
  await inParallel(names.length, (k) => daemon.run(names[k]), 4);
  report(`${names.length} agent files`, await rate((k) => daemon.run(names[k % names.length])), "runs/s");
  report("an agent that imports zod", await rate((n) => daemon.run("zod.ts", { n })), "runs/s");
  const echo = async (k) => {
    const text = `${k}`.padEnd(2 ** 20, "x");
    assert.equal((await daemon.run("echo.ts", { text })).output, text);
  };
  report("1 MB in, through a step, and out", await rate(echo, 8), "runs/s");
}

/** With each sync made 20 ms slower, the rise in latency counts the syncs that a run waits for. */
export async function syncs() {
  const latencyMs = async (delayMs) => {
    await using rig = new Rig({ "steps.ts": agent(THREE_STEPS) });
    const inject = `inject=fsync,fdatasync:delay_exit=${delayMs * 1000}`;
    const daemon = await rig.daemon(
      [],
      [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        "/dev/null",
        "-e",
        "trace=fsync,fdatasync",
        "-e",
        inject,
        "setpriv",
        "--pdeathsig",
        "KILL",
      ],
    );
    return await medianMs(() => daemon.run("steps.ts"), 51);
  };
  report("syncs that a 3-step run waits for", ((await latencyMs(21)) - (await latencyMs(1))) / 20, "syncs");
}
