// A failure climbs the tree only as far as it must.
//
//   site (rest_for_one)
//   ├─ config
//   └─ pipeline (one_for_all, one restart a minute)
//      ├─ fetcher
//      └─ parser
//
//   chidori run examples/nested-tree/main.ts
import { chidori, run } from "chidori:agent";

const stage = (name: string) => ({ name, source: "stage.ts", restart: "clean" as const });

async function crashParser() {
  await chidori.actors.send("parser", "crash");
  // Mail waits for a child that is restarting, so this is answered by the parser's next life.
  await chidori.actors.ask("parser", "ping");
  const restarts: Record<string, number | undefined> = {};
  for (const name of ["config", "pipeline", "fetcher", "parser"]) {
    restarts[name] = (await chidori.actors.status(name)).restarts;
  }
  return restarts;
}

run(async () => {
  await chidori.actors.supervise({
    name: "site",
    strategy: "rest_for_one",
    backoffMs: 50,
    children: [
      stage("config"),
      {
        name: "pipeline",
        strategy: "one_for_all",
        intensity: 1,
        backoffMs: 50,
        children: [stage("fetcher"), stage("parser")],
      },
    ],
  });

  // The pipeline deals with the first crash. It gives up on the second, and the site restarts it. Config never notices.
  return { afterOneCrash: await crashParser(), afterTwo: await crashParser() };
});
