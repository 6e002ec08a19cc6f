// Shares jobs among supervised workers. A job that crashes its worker is set aside, and the worker goes on.
//
//   chidori run examples/worker-pool/main.ts
import { chidori, run } from "chidori:agent";

const WORKERS = ["worker-1", "worker-2", "worker-3"];

run(async ({ jobs = [360, 97, -1, 1001, 65536, 2027] }: { jobs?: number[] }) => {
  await chidori.actors.supervise({
    name: "pool",
    children: WORKERS.map((name) => ({ name, source: "worker.ts" })),
  });

  const queue = [...jobs];
  const results: Record<number, string> = {};
  await Promise.all(
    WORKERS.map(async (worker) => {
      for (let job = queue.shift(); job !== undefined; job = queue.shift()) {
        results[job] = await chidori.actors.ask(worker, "factor", job).then(String, () => "set aside");
      }
    }),
  );
  return results;
});
