// Random plans for agent.ts. Each ends by itself, as long as its questions are answered.

export const SERVERS = ["north", "south"];

export function planner({ int, pick, some, chance }) {
  let names = 0;
  const delayMs = () => pick([1, 10, 100, 3000]);
  const restart = () => ({ maxRestarts: int(0, 3), backoffMs: pick([0, 50]), poison: pick(["fail", "dead-letter"]) });
  const options = () => ({
    ...restart(),
    restart: pick(["never", "clean", "resume", "resume"]),
    mailboxLimit: pick([2, 1000, 1000]),
    budget: chance(0.15) ? { tokens: int(50, 400) } : undefined,
  });
  const work = () => [pick(["work", "work", "work!"]), pick(["plain", "plain", "flaky", "once", "gated", "paid"])];
  const leaves = [
    work,
    work,
    work,
    work,
    () => ["step", pick([1, 1, 400])],
    () => [pick(["sleep", "alarm"]), delayMs()],
    () => pick([["input"], ["remember"], ["poll"], ["notifyParent"], ["monitor", pick(SERVERS)]]),
    () => pick([["signal", delayMs()], ["crash!"]]),
  ];
  const plans = (depth) => some(2, 3, () => plan(depth));
  const jobs = () => some(0, 4, () => [pick(["send", "ask"]), plan(0)]);
  const branches = [
    () => ["send", pick(SERVERS), plan(0)],
    () => ["all", some(2, 4, () => some(1, 2, () => ["send", pick(SERVERS), []]))],
    () => ["all", some(2, 4, () => [["work", "paid"]])],
    () => [pick(["ask", "ask!"]), pick(SERVERS), plan(0), pick([50, 30_000])],
    (depth) => [pick(["race", "all", "all!"]), plans(depth)],
    (depth) => [pick(["call", "call!"]), plan(depth)],
    (depth) => ["branch", plans(depth), int(1, 3)],
    (depth) => ["detach", plan(depth), options()],
    (depth) => ["child", life(depth), options(), [], pick(["join", "join", "stop", null])],
    () => ["child", server(), options(), jobs(), pick(["join", "stop", null])],
    () => {
      const workers = [];
      return ["supervise", supervisor(workers, chance(0.3)), workers, jobs(), chance(0.5)];
    },
  ];

  function supervisor(workers, nests) {
    const children = some(1, 2, () => {
      const name = `worker-${++names}`;
      workers.push(name);
      const [lifetime, mode] = [pick(["permanent", "transient", "temporary"]), pick(["resume", "clean"])];
      return { name, source: "agent.ts", input: server(), lifetime, restart: mode, poison: restart().poison };
    });
    if (nests) children.push({ ...supervisor(workers, false), name: `supervisor-${++names}` });
    const strategy = pick(["one_for_one", "one_for_all", "rest_for_one"]);
    return { strategy, intensity: int(0, 3), periodMs: 3_600_000, backoffMs: pick([0, 100]), children };
  }

  const plan = (depth) => some(1, 2 + depth, () => pick(depth > 0 && chance(0.5) ? branches : leaves)(depth - 1));
  const life = (depth) => ({ plan: [...plan(depth), ...(chance(0.15) ? [["again", plan(depth)]] : [])] });
  const server = () => ({
    plan: chance(0.3) ? [work()] : [],
    serves: { renewsAfter: pick([1, 3, 0, 0]), meanwhile: chance(0.2) ? plan(0) : null },
  });
  return { plan, life, server, restart };
}
