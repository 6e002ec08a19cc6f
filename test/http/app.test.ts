import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { refusal, serve } from "../support/server.ts";

const MANIFEST = `
agents:
  - { name: inbox, agent: inbox.ts, keep_alive: true, input: { n: 1 } }
  - { name: idle, agent: inbox.ts, keep_alive: true }
  - { name: report, agent: report.ts, schedule: "0 0 1 1 *", description: Yearly, input: { year: 1 } }
  - { name: doomed, agent: report.ts, schedule: "0 0 1 1 *" }
routes:
  - { path: /hooks/in, agent: inbox, signal: item }
  - { path: /hooks/lost, agent: nobody, signal: item }
`;

const FILES = {
  "chidori.app.yml": MANIFEST,
  "inbox.ts": agent(`
    const items = [];
    for (;;) {
      const { name, payload, from } = await chidori.signal(["item", "close"]);
      if (name === "close") return items;
      items.push([payload, from]);
    }`),
  "report.ts": agent(`if (!input.year) throw new Error("no year"); return input.year;`),
};

test("detached agents are listed, sent to and stopped", async () => {
  const api = await serve(FILES, {}, []);
  const status = async (name) => (await api.get(`/agents/detached/${name}`)).body;
  const send = (name, body) => api.post(`/agents/detached/${name}/send`, body);
  for (const name of ["inbox", "idle"]) await expect.poll(async () => (await status(name)).status).toBe("hibernating");
  const { live, ...inbox } = await status("inbox");
  const common = { name: "inbox", status: "hibernating", restarts: 0, output: null, error: null };
  expect(inbox).toEqual({ ...common, runId: expect.any(String), waitingFor: ["item", "close"], deadline: null });
  expect(live).toBe(false);
  const { agents } = (await api.get("/agents/detached")).body;
  expect(agents).toHaveLength(2);
  expect(agents).toContainEqual({
    name: "inbox",
    run_id: inbox.runId,
    descriptor: {
      ...common,
      run_id: inbox.runId,
      source: "inbox.ts",
      input: { n: 1 },
      restart: "resume",
      max_restarts: 3,
      backoff_ms: 2000,
      model: "claude-sonnet-4-6",
      listen: { names: ["item", "close"], deadline: null },
      created_at: expect.any(String),
      updated_at: expect.any(String),
    },
  });

  expect(await send("inbox", { name: "item", payload: 1 })).toMatchObject({ status: 200, body: { delivered: true } });
  const routed = await api.post("/hooks/in", { n: 2 });
  const receipt = { delivered: true, agent: "inbox", signal: "item", receipt: { delivered: true } };
  expect([routed.status, routed.body]).toEqual([202, receipt]);
  await api.post("/hooks/in", "plain", { "content-type": "text/plain" });
  await api.post("/hooks/in");
  await send("inbox", { name: "close" });
  const route = { route: "/hooks/in" };
  const items = [
    [1, { kind: "external", id: "http" }],
    [{ n: 2 }, route],
    ["plain", route],
    [null, route],
  ];
  await expect.poll(async () => (await status("inbox")).output).toEqual(items);
  expect((await send("inbox", { name: "item" })).body).toEqual({ delivered: false });

  const stopped = (await api.post("/agents/detached/idle/stop")).body;
  expect(stopped).toMatchObject({ name: "idle", status: "stopped" });
  expect(stopped).not.toHaveProperty("live");

  const session = await api.session({ year: 1 }, { agent: "report.ts", session_id: "nobody" });
  expect(await api.get("/agents/detached/nobody")).toEqual(refusal(404, "nobody"));
  expect(await send(session.id, { name: "item" })).toEqual(refusal(404));
  expect(await api.post("/agents/detached/nobody/stop")).toEqual(refusal(404));
  expect(await api.get("/sessions/inbox")).toEqual(refusal(404));
  expect(await send("inbox", {})).toEqual(refusal(422, "name"));
  expect(await api.post("/hooks/lost", {})).toMatchObject({
    status: 404,
    body: { delivered: false, error: expect.any(String) },
  });
  expect(await api.get("/hooks/in")).toEqual(refusal(405));
});

test("recipes run as sessions, and SIGHUP changes the routes", async () => {
  const api = await serve(FILES, {}, []);
  expect((await api.get("/recipes")).body.recipes).toEqual([
    { name: "report", agent: "report.ts", schedule: "0 0 1 1 *", description: "Yearly" },
    { name: "doomed", agent: "report.ts", schedule: "0 0 1 1 *", description: null },
  ]);
  const { status, body } = await api.post("/recipes/report/run");
  expect([status, (await api.view(body.session_id)).output]).toEqual([201, 1]);
  expect(await api.post("/recipes/doomed/run")).toEqual(refusal(500, "no year"));
  expect(await api.post("/recipes/absent/run")).toEqual(refusal(404, "absent"));

  api.app.write("chidori.app.yml", MANIFEST.replace("/hooks/in", "/hooks/moved"));
  api.process.child.kill("SIGHUP");
  await expect.poll(async () => (await api.post("/hooks/moved")).status).toBe(202);
  expect(await api.post("/hooks/in")).toEqual(refusal(404));
});
