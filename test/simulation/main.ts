// Runs the simulator over a range of seeds, or tells all that happens in one.
import { parseArgs } from "node:util";
import { simulate } from "./simulation.ts";

const text = { type: "string" };
const { values } = parseArgs({ options: { seed: text, "crash-at": text, from: text, count: text, minutes: text } });

if (values.seed) {
  await simulate(Number(values.seed), { log: console.log, crashAt: values["crash-at"] && Number(values["crash-at"]) });
} else {
  const from = Number(values.from ?? 1);
  const untilMs = Date.now() + Number(values.minutes ?? Number.POSITIVE_INFINITY) * 60_000;
  const total = {};
  let [seed, failed] = [from, 0];
  for (; seed < from + Number(values.count ?? 1000) && Date.now() < untilMs; seed++) {
    try {
      const { tally } = await simulate(seed);
      for (const [what, count] of Object.entries(tally)) total[what] = (total[what] ?? 0) + count;
    } catch (error) {
      failed++;
      console.log(error.message);
    }
  }
  console.log(total);
  console.log(`${seed - from} seeds from ${from}, ${failed} failed.${failed ? " See one with --seed <n>." : ""}`);
  process.exitCode = failed ? 1 : 0;
}
