// The one program of the simulation. It acts out a plan, and with `serves` the plan in each message as well.
import { chidori, run } from "chidori:agent";

/** A digest of all that the program has seen, in order. It goes into its calls, so a replay that differs diverges. */
let trace = 0;

function saw(value) {
  for (const character of JSON.stringify([value, Date.now(), Math.random()]).slice(-120)) {
    trace = (Math.imul(trace, 31) + character.charCodeAt(0)) | 0;
  }
}

const letter = (plan) => ({ id: crypto.randomUUID(), plan, trace });

const STEPS = {
  work: (how) => chidori.tool(how, { trace }),
  step: (length) => chidori.step(`step-${trace}`, () => String(trace).repeat(length)),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  alarm: (ms) => chidori.alarm(ms),
  race: (plans) => Promise.race(plans.map(follow)),
  all: (plans) => Promise.all(plans.map(follow)),
  input: () => chidori.input(`question ${trace}`),
  remember: () => chidori.memory.set("key", trace).then(() => chidori.memory.get("key")),
  signal: (timeoutMs) => chidori.signal("note", { timeoutMs }),
  poll: () => chidori.pollSignal("note"),
  notifyParent: () => chidori.actors.send("parent", "note", letter([])),
  send: (to, plan) => chidori.agents.send(to, "job", letter(plan)),
  ask: (to, plan, timeoutMs) => chidori.agents.ask(to, "job", letter(plan), { timeoutMs }),
  monitor: (to) => chidori.agents.monitor(to),
  detach: (plan, options) => chidori.agents.spawn("agent.ts", { plan }, options).then((it) => it.join()),
  call: (plan) => chidori.callAgent("agent.ts", { plan }),
  branch: (plans, concurrency) =>
    chidori.branch(
      plans.map((plan) => ({ source: "agent.ts", input: { plan } })),
      { concurrency },
    ),
  async child(input, options, jobs, ending) {
    const child = await chidori.actors.spawn("agent.ts", input, options);
    await employ(child, jobs);
    if (input.serves && ending === "join") await child.send("quit");
    return ending && child[ending]({ timeoutMs: input.serves ? 20_000 : 0 });
  },
  async supervise(spec, names, jobs, stops) {
    const supervisor = await chidori.actors.supervise(spec);
    for (const name of names) await employ(await chidori.actors.lookup(name), jobs);
    return stops && supervisor.stop();
  },
  again: (plan) => chidori.continueAsNew({ plan }),
  crash: () => Promise.reject(new Error("planned")),
};

async function employ(handle, jobs) {
  for (const [verb, plan] of jobs) saw(await handle[verb]("job", letter(plan)).catch((error) => error.message));
}

/** A step whose name ends in `!` lets its failure through. */
async function follow(plan) {
  for (const [name, ...args] of plan) {
    try {
      saw(await STEPS[name.replace("!", "")](...args));
    } catch (error) {
      if (name.endsWith("!")) throw error;
      saw(error.message.split("\n")[0]);
    }
  }
  return trace;
}

run(async ({ plan, serves }) => {
  await follow(plan);
  if (serves?.meanwhile) follow(serves.meanwhile).catch(() => {});
  for (let handled = 1; serves; handled++) {
    const message = await chidori.receive(["job", "quit"]);
    if (message.name === "quit") break;
    await follow(message.payload.plan);
    await chidori.reply(message, message.payload.id);
    if (handled === serves.renewsAfter) await chidori.continueAsNew({ plan: [], serves });
  }
  return trace;
});
