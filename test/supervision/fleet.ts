// A daemon whose manifest supervises copies of one agent, which counts, and fails when it is told to.
import { expect } from "vitest";
import { agent, project } from "../support/project.ts";

/** `add` counts and `get` replies. `poison` always throws. */
export const COUNTER = agent(`
  let total = 0;
  for (;;) {
    const message = await chidori.signal(["add", "get", "poison", "quit"]);
    if (message.name === "add") total += message.payload;
    if (message.name === "poison") throw new Error("poisoned");
    if (message.name === "quit") return total;
    await chidori.reply(message, total);
  }`);

/** `agents` gives each agent's manifest keys, by name. */
export const manifestOf = (agents, supervisors = [], rest = {}) =>
  JSON.stringify({
    agents: Object.entries(agents).map(([name, keys]) => ({ name, agent: "counter.ts", keep_alive: true, ...keys })),
    supervisors: supervisors.map((supervisor) => ({ backoff_ms: 0, ...supervisor })),
    ...rest,
  });

export async function fleet(manifest, files = {}, env = {}) {
  const app = project({ "counter.ts": COUNTER, "chidori.app.json": manifest, ...files }, env);
  const http = async (path, body?) => {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    return (await fetch(`${self.process.url}${path}`, body && post)).json();
  };
  const self = {
    ...app,
    process: await app.daemon(),
    http,
    agents: (...args) => app.json(["agents", ...args, "--json"]),
    status: (name) => http(`/agents/detached/${name}`),
    send: async (to, name, payload = null) => (await http(`/agents/detached/${to}/send`, { name, payload })).delivered,
    total: (name) => self.agents("ask", name, "get"),
    /** Waits until each agent has the given status and number of restarts, as in `{ a: "hibernating 1" }`. */
    async until(expected) {
      const brief = async (name) => self.status(name).then(({ status, restarts }) => [name, `${status} ${restarts}`]);
      await expect
        .poll(async () => Object.fromEntries(await Promise.all(Object.keys(expected).map(brief))))
        .toEqual(expected);
    },
    /** The subtree of `chidori tree` with this name. */
    async tree(name) {
      const find = (node) => (node.name === name ? node : node.children.map(find).find(Boolean));
      return find(await app.json(["tree", "--json"]));
    },
    async killAndStart() {
      await self.process.kill();
      self.process = await app.daemon();
    },
    async reload(text) {
      app.write("chidori.app.json", text);
      self.process.child.kill("SIGHUP");
    },
  };
  return self;
}
