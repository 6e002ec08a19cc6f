// What users, and the network between nodes, do to the machines of a simulation.

import { holdsAddress } from "../../src/calls/abroad.ts";
import { takeDelivery } from "../../src/cluster/relay.ts";
import { waitUntilStuck } from "../../src/control/waiting.ts";
import { timeOrderedId } from "../../src/ids.ts";
import { DAEMON, isSettled } from "../../src/protocol/actor.ts";
import { actorsOf } from "./inspection.ts";
import { Process } from "./machine.ts";
import { planner, SERVERS } from "./plans.ts";

export function people(world, machines, code) {
  const { random, timeline, auditor } = world;
  const plans = planner(random);
  const rebuilt = { ...code, program: { ...code.program, cwd: "/elsewhere" } };
  const homeOf = (name) => machines[SERVERS.indexOf(name) % machines.length];
  const pause = () => timeline.sleep(random.pick([0, 5, 50, 400]));
  const newId = (machine) => timeOrderedId(machine.epochMs, random.uuid());
  const once = (machine, request) => machine.daemon?.attempt(request);

  /** Repeats a request, as a client does that had no answer. */
  async function insist(machine, request) {
    for (let tries = 0; tries < 30; tries++) {
      const answer = await once(machine, request);
      if (answer !== undefined && !world.strikes("lost answer")) return answer;
      await timeline.sleep(200);
    }
  }

  async function spawnServer(name) {
    const restart = { ...plans.restart(), maxRestarts: 5, mode: random.pick(["resume", "resume", "clean"]) };
    const machine = homeOf(name);
    const request = { code, name, restart, input: plans.server(), runId: newId(machine) };
    request.mailboxLimit = random.pick([3, 1000, 1000]);
    const spawned = await insist(machine, (control) => control.spawn(request));
    if (spawned && !machine.store.tables.actors.has([spawned.runId]))
      auditor.fail(`${name} was acknowledged and is not on disk`);
  }

  async function sendJobs(target) {
    const sender = random.uuid();
    for (let left = random.int(0, 7); left > 0; left--) {
      const payload = { id: random.uuid(), plan: plans.plan(0) };
      const message = { target, name: "job", payload, from: null };
      auditor.posted(payload.id, sender);
      if (random.chance(0.25)) {
        const reply = await once(homeOf(target), (control) => control.ask({ ...message, timeoutMs: 5000 }));
        if (reply !== undefined && reply !== payload.id) auditor.fail(`the ask ${payload.id} got another's reply`);
      } else {
        const receipt = await insist(homeOf(target), (control) => control.send({ ...message, id: payload.id }));
        if (receipt?.delivered) auditor.acknowledged(payload.id);
      }
      if (random.chance(0.5)) await pause();
    }
  }

  /** Through the daemon, or as `chidori run` does, in a second process on the store. */
  async function startRun() {
    await pause();
    const machine = random.pick(machines);
    const own = !machine.isClustered && random.chance(0.3) ? new Process(machine) : undefined;
    const budget = random.chance(0.3) ? { tokens: random.int(50, 500) } : undefined;
    const input = plans.life(2);
    if (machine.isClustered) input.plan.unshift(...SERVERS.map((to) => ["send", to, []]));
    const request = { code, input, budget, until: own ? "accepted" : random.pick(["accepted", "end"]) };
    const view = await (own ?? machine.daemon)?.attempt((control) => control.start(request));
    const [stored] = machine.store.readable(view ? [view.id] : []);
    if (
      view &&
      view.id !== auditor.damaged &&
      (!stored || (view.status === "completed" && stored.status !== "completed"))
    ) {
      auditor.fail(`${view.id} was acknowledged as ${view.status}, which is not on disk`);
    }
    if (!own) return;
    auditor.count("second process");
    if (view) await Promise.race([own.attempt(() => waitUntilStuck(own.host, view.id)), timeline.sleep(60_000)]);
    await Promise.race([own.shutDown(random.pick([0, 1000])), own.ended]);
  }

  /** Stops, restarts, upgrades, redrives or collects something at random. */
  async function meddle() {
    await timeline.sleep(random.int(0, random.pick([500, 3000])));
    const machine = random.pick(machines);
    const actors = actorsOf(machine.store);
    const revivable = actors.filter(({ kind, status }) => kind !== "run" && /failed|stopped/.test(status));
    const [letter] = machine.store.deadLetters(1);
    const deed = random.pick(["stop", "restart", "retry", "redrive", "gc", "upgrade"]);
    const target = random.pick(deed === "restart" ? revivable : deed === "retry" ? actors.filter(isRun) : actors)?.id;
    world.say("meddle", deed, target);
    const [clean, skipMessage, graceMs] = [random.chance(0.3), random.chance(0.3), random.pick([0, 1000])];
    if (deed === "redrive" && letter) auditor.posted(letter.payload?.id);
    const requests = {
      stop: target && ((control) => control.stop({ target, graceMs })),
      restart: target && ((control) => control.restart({ target, clean, skipMessage })),
      retry: target && ((control) => control.resume({ target, retryFailed: true })),
      redrive: letter && ((control) => control.redrive(letter)),
      upgrade: target && ((control) => control.upgrade({ target, code: rebuilt, next: clean })),
      gc: (control) => control.gc({ olderThanMs: 500 }),
    };
    if (requests[deed]) await once(machine, requests[deed]);
  }

  /** Answers every question, raises budgets, and resumes the runs whose terminal has gone. */
  async function attend(machine) {
    const read = (id) => machine.store.readable([id])[0];
    for (const { id: target, questions, driver, status, resident, parent } of actorsOf(machine.store)) {
      const isAbandoned = !resident && ![...machine.processes.values()].some((each) => each.driver === driver);
      if (isAbandoned && driver !== DAEMON && !isSettled(status) && (!parent || isSettled(read(parent)?.status))) {
        await once(machine, (control) => control.resume({ target }));
      }
      for (const { id: question, kind, holder, key } of questions) {
        if (kind === "budget") {
          const tokens = (read(holder)?.budget.limitTokens ?? 0) + 150;
          await once(machine, (control) => control.budget({ target: holder, tokens }));
          continue;
        }
        const answer = kind === "input" ? { text: "yes" } : random.pick([{ approve: "once" }, { deny: true }]);
        const view = await once(machine, (control) => control.answer({ target, question, answer, until: "accepted" }));
        const isOpen = read(target)?.questions.some((each) => each.id === question && each.key === key);
        if (view && isOpen) auditor.fail(`the answer to ${target} was acknowledged and is not on disk`);
      }
    }
  }

  /** Carries the head of each lane of an outbox. A delivery may be late, and may come again much later. */
  async function carry(from) {
    const rows = from.store.tables.outbox.scan([]);
    for (const lane of Map.groupBy(rows, ({ key }) => key[0]).values()) {
      const envelopes = lane.map(({ value }) => JSON.parse(value));
      const to = machines.find(({ store }) => holdsAddress(store, envelopes[0].address));
      const target = to ?? (envelopes[0].address.startsWith("memory:") ? machines[0] : from);
      const deliver = () => once(target, () => takeDelivery(target.daemon.host, { envelopes }).then(() => true));
      await timeline.sleep(random.pick([0, 1, 30]));
      if (!(await deliver())) continue;
      if (world.strikes("repeated delivery")) timeline.after(random.pick([0, 50, 2000]), deliver);
      const remove = (tx) => lane.map(({ key }) => tx.tables.outbox.remove(key));
      await once(from, () => from.daemon.host.store.write(remove));
    }
  }

  async function work() {
    await Promise.all(SERVERS.map(spawnServer));
    await Promise.all([...SERVERS.map(sendJobs), ...random.some(1, 3, startRun), ...random.some(0, 6, meddle)]);
  }

  return { work, attend, carry };
}

const isRun = ({ kind }) => kind === "run";
