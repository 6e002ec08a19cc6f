// `npm run bench [-- scenario...]`. docs/performance.md says what each measures.
import { actors, fleet, history } from "./actors.ts";
import { cluster } from "./cluster.ts";
import { commands } from "./commands.ts";
import { continuing, mailbox, replay } from "./journals.ts";
import { models } from "./models.ts";
import { syncs, variety } from "./runs.ts";
import { peers } from "./side-by-side.ts";
import { watchers } from "./watchers.ts";

const scenarios = {
  commands,
  variety,
  syncs,
  replay,
  mailbox,
  continuing,
  actors,
  fleet,
  history,
  models,
  watchers,
  cluster,
  peers,
};

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(scenarios, name));
if (unknown) {
  console.error(`There is no scenario ${unknown}. Choose from: ${Object.keys(scenarios).join(" ")}`);
  process.exit(2);
}
for (const name of chosen.length > 0 ? chosen : Object.keys(scenarios)) {
  console.log(name);
  await scenarios[name]();
}
process.exit(0);
