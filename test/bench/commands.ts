// Cold commands, against the time that Node itself takes to start.
import { agent, COUNTER, median, Rig, report, timeMs } from "./rig.ts";

export async function commands() {
  await using rig = new Rig({ "hello.ts": agent(`await chidori.log("hi"); return "hello";`), "counter.ts": COUNTER });
  await using served = new Rig({ "counter.ts": COUNTER });
  await served.daemon();
  served.cli(["agents", "spawn", "counter.ts", "--name", "counter"]);
  const actions = {
    "node -e 0": () => rig.node(["-e", "0"]),
    "chidori --help": () => rig.cli(["--help"]),
    "chidori agents send": () => served.cli(["agents", "send", "counter", "add", "1"]),
    "chidori run, of a hello agent": () => rig.cli(["run", "hello.ts"]),
  };
  const samples = Object.fromEntries(Object.keys(actions).map((name) => [name, []]));
  for (let round = 0; round < 25; round++) {
    for (const [name, action] of Object.entries(actions)) samples[name].push(await timeMs(action));
  }
  const bare = median(samples["node -e 0"]);
  for (const [name, times] of Object.entries(samples))
    report(name, median(times), `ms (${(median(times) / bare).toFixed(2)}x)`);
}
