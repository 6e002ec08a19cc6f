import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { refusal, serve } from "../support/server.ts";

const ASKS = agent(`return { answer: await chidori.input("Ship it?", { details: "Two files changed." }) };`);
const statuses = (answers) => answers.map(({ status }) => status).sort();

test("an input pause is answered once, however many try", async () => {
  const api = await serve({ "agent.ts": ASKS });
  const paused = await api.session();
  const path = `/sessions/${paused.id}`;
  const pending = { status: "paused", pending_prompt: "Ship it?" };
  expect(paused).toMatchObject({ ...pending, pending_seq: 1, pending_details: "Two files changed.", call_count: 0 });
  expect((await api.get(`${path}/holdings`)).body).toMatchObject({
    status_hint: "paused",
    pending: { kind: "input", seq: 1 },
    session: { id: paused.id, ...pending, pending_signal_names: [], pending_signal_deadline: null },
  });
  expect(await api.post(`${path}/resume`, {})).toEqual(refusal(422, "response"));
  expect(await api.post(`${path}/resume`, { response: 1 })).toEqual(refusal(422, "string"));
  expect(await api.post(`${path}/approve`, {})).toEqual(refusal(409, "approval"));

  const answers = await Promise.all(["a", "b", "c"].map((response) => api.post(`${path}/resume`, { response })));
  expect(statuses(answers)).toEqual([200, 409, 409]);
  const output = { answer: "abc"[answers.findIndex(({ status }) => status === 200)] };
  expect(await api.view(paused.id)).toMatchObject({ status: "completed", output, pending_prompt: null, call_count: 1 });
  expect(await api.post(`${path}/resume`, { response: "late" })).toEqual(refusal(409, "completed"));
});

test("a supervised session awaits approval, which holds for the same arguments", async () => {
  const write = (name) => `await chidori.workspace.write("${name}", "x");`;
  const files = { "agent.ts": agent(`${write("a.txt")} ${write("a.txt")} try { ${write("b.txt")} } catch {}`) };
  const api = await serve(files, {}, ["agent.ts", "--trusted"]);
  const supervised = () => api.session({}, { policy_profile: "supervised" });
  const asked = await supervised();
  const approve = (id, body?) => api.post(`/sessions/${id}/approve`, body);
  expect(asked).toMatchObject({ status: "awaitingapproval", pending_seq: null, pending_prompt: null });
  expect(asked.pending_approval).toMatchObject({ target: "workspace:write", args: { path: "a.txt" } });
  expect(await api.post(`/sessions/${asked.id}/resume`, { response: "y" })).toEqual(refusal(409, "input"));
  expect(() => api.app.read("a.txt")).toThrow();

  expect((await approve(asked.id)).body.pending_approval.args.path).toBe("b.txt");
  expect(api.app.read("a.txt")).toBe("x");
  const denied = await approve(asked.id, { decision: "no" });
  expect(denied).toMatchObject({ status: 200, body: { status: "failed", pending_approval: null } });
  expect(denied.body.error).toContain("`workspace:write` denied");
  expect(() => api.app.read("b.txt")).toThrow();
  expect((await api.session({}, { policy_profile: "untrusted" })).error).toContain("denied");

  const { id } = await supervised();
  await approve(id, { decision: "allow" });
  expect(statuses(await Promise.all([approve(id, { decision: "allow" }), approve(id, { decision: "deny" })]))).toEqual([
    200, 409,
  ]);
});

test("a signal wakes its wait, or is queued and consumed once, oldest first", async () => {
  const api = await serve({
    "agent.ts": agent(`
      const first = await chidori.signal(["go", "halt"]);
      return [first, await chidori.signal("note"), await chidori.signal("note"), await chidori.pollSignal("note")];`),
  });
  const { id, ...paused } = await api.session();
  const signal = (body) => api.post(`/sessions/${id}/signal`, body);
  expect(paused).toMatchObject({ status: "paused", pending_seq: 1, pending_prompt: null, pending_signal_name: "go" });
  expect(paused.pending_signal_names).toEqual(["go", "halt"]);
  expect(await signal({ name: " " })).toEqual(refusal(400, "blank"));
  expect(await signal({})).toEqual(refusal(422, "name"));
  expect(await api.post(`/sessions/${id}/resume`, { response: "x" })).toEqual(refusal(409));

  for (const n of [1, 2]) {
    const { status, body } = await signal({ name: "note", payload: n });
    expect([status, body]).toEqual([202, { id, status: "queued", name: "note", delivery_seq: n }]);
    expect((await api.view(id)).status).toBe("paused");
  }
  expect((await api.get(`/sessions/${id}/holdings`)).body.signal_inbox).toEqual({ queued: 2, names: ["note"] });
  const halt = { name: "halt", payload: { why: "x" }, from: { kind: "human", id: "ops" } };
  const woken = await signal(halt);
  const note = (payload) => ({ name: "note", payload, from: null });
  expect([woken.status, woken.body.output]).toEqual([200, [halt, note(1), note(2), null]]);
  expect(await signal({ name: "note" })).toEqual(refusal(409, "ended"));
});

test("a pause, its deadline and its queued signals outlive kill -9 and an edit of the agent", async () => {
  let api = await serve({
    "agent.ts": agent(`
      const waited = await chidori.signal("go", { timeoutMs: input.ms });
      return ["old code", waited, await chidori.pollSignal("note")];`),
  });
  const patient = await api.session({ ms: 3_600_000 }, { session_id: "patient" });
  expect(Date.parse(patient.pending_signal_deadline) - Date.now()).toBeGreaterThan(3_500_000);
  await api.post("/sessions/patient/signal", { name: "note", payload: "kept" });
  const hasty = await api.session({ ms: 400 });
  api.process.child.kill("SIGKILL");
  api.app.write("agent.ts", agent("return 'new code';"));
  api = await api.crash();

  expect(await api.view("patient")).toEqual(patient);
  const timedOut = { name: "go", payload: null, from: null, timedOut: true };
  await expect.poll(async () => (await api.view(hasty.id)).output).toEqual(["old code", timedOut, null]);
  const { output } = (await api.post("/sessions/patient/signal", { name: "go" })).body;
  expect(output).toMatchObject(["old code", { name: "go" }, { payload: "kept" }]);
  expect((await api.session()).output).toBe("new code");
});

test("allow_source_change moves a run to code that its journal replays on, and to no other", async () => {
  const api = await serve({ "agent.ts": ASKS });
  const { id } = await api.session();
  const resume = () => api.post(`/sessions/${id}/resume`, { response: "yes", allow_source_change: true });
  api.app.write("agent.ts", agent("return chidori.signal('other');"));
  expect(await resume()).toEqual(refusal(409, "divergence"));
  api.app.write("agent.ts", "run(async () => {");
  expect(await resume()).toEqual(refusal(409, "agent.ts"));
  api.app.write("agent.ts", agent("return 'new ' + await chidori.input('Ship it?');"));
  expect((await resume()).body).toMatchObject({ id, output: "new yes" });
});

test("cancel aborts calls in flight, and compensates only a session at rest", async () => {
  const provider = await anthropicServer({ hold: true });
  const files = {
    "agent.ts": agent(`
      await chidori.compensation.register("first", "undo.ts", { fail: false });
      await chidori.compensation.register("second", "undo.ts", { fail: true });
      if (input === "busy") await chidori.prompt("think");
      if (input === "paused") await chidori.input("Go on?");`),
    "undo.ts": agent(`if (input.fail) throw new Error("cannot undo");`),
  };
  const api = await serve(files, provider.env);
  const cancel = (id, body?) => api.post(`/sessions/${id}/cancel`, body);
  expect(await cancel((await api.session("quick")).id)).toEqual(refusal(409, "completed"));

  const busy = api.session("busy", { session_id: "busy", attempt_number: 3 });
  await expect.poll(() => provider.requests.length).toBe(1);
  expect((await api.view("busy")).status).toBe("running");
  expect((await cancel("busy", { reason: "enough", compensate: true })).body).toEqual({
    id: "busy",
    status: "cancelled",
    active: true,
    attempt_number: 3,
    reason: "enough",
    compensation: { ran: false, note: expect.stringContaining("active") },
  });
  expect(await busy).toMatchObject({ status: "cancelled", error: "enough" });
  await expect.poll(() => provider.requests[0].aborted).toBe(true);

  const { id } = await api.session("paused");
  const cancelled = { id, status: "cancelled", active: false, attempt_number: null, reason: "session cancelled" };
  expect((await cancel(id)).body).toEqual(cancelled);
  expect(await api.view(id)).toMatchObject({ status: "cancelled", error: "session cancelled", pending_prompt: null });
  expect(await api.post(`/sessions/${id}/resume`, { response: "x" })).toEqual(refusal(409, "cancelled"));
  expect((await cancel(id, { compensate: true })).body.compensation).toEqual({
    ran: true,
    failed: 1,
    outcomes: [
      { name: "second", agent: "undo.ts", run_id: expect.any(String), error: expect.stringContaining("cannot undo") },
      { name: "first", agent: "undo.ts", run_id: expect.any(String), error: null },
    ],
  });
  expect((await cancel(id, { compensate: true })).body.compensation).toEqual({ ran: false, error: expect.any(String) });
});
