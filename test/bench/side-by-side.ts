// The peers' workloads, with Chidori and the peers taking turns, since a machine's speed drifts.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { median, REPO } from "./rig.ts";

const ALL = ["runs", "latency", "steps", "steps-wide", "effects", "messages", "parked", "recover"];
const list = (variable, fallback) => process.env[variable]?.split(",") ?? fallback;
/** Chidori's other adapters run only the workloads in which they differ. */
const IN_EVERY_WAY = ["runs", "latency", "messages"];

export async function peers() {
  const contenders = list("PEERS", [
    "restate",
    "chidori",
    "dbos",
    "chidori-grpc",
    "chidori-grpc-stream",
    "chidori-nats",
  ]);
  for (const workload of list("WORKLOADS", ALL)) {
    const results = new Map(
      contenders
        .filter((peer) => !peer.startsWith("chidori-") || IN_EVERY_WAY.includes(workload))
        .map((peer) => [peer, []]),
    );
    for (let round = 0; round < Number(process.env.REPS ?? 3); round++) {
      for (const [peer, rounds] of results) {
        const adapter = peer.startsWith("chidori") ? join(import.meta.dirname, `peers/${peer}.mjs`) : peer;
        const options = { cwd: REPO, env: { ...process.env, REPS: "1" }, stdio: ["ignore", "pipe", "inherit"] };
        rounds.push(JSON.parse(execFileSync(join(import.meta.dirname, "peers/run.sh"), [adapter, workload], options)));
      }
    }
    for (const rounds of results.values()) {
      const middle = Object.entries(rounds[0]).map(([key, value]) => [
        key,
        typeof value === "number" ? median(rounds.map((round) => round[key])) : value,
      ]);
      console.log(`  ${JSON.stringify({ ...Object.fromEntries(middle), values: rounds.map((round) => round.value) })}`);
    }
  }
}
