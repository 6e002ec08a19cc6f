import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { refusal, serve } from "../support/server.ts";

const UUID = expect.stringMatching(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);

const ECHO = agent(`
  if (input?.fail) throw new TypeError("no good");
  await chidori.log("hello");
  return { got: input };`);

test("a session is created, viewed, listed and exported", async () => {
  const api = await serve({ "agent.ts": ECHO, "other.ts": agent("return 'other';"), "notes.md": "" });
  expect(await api.get("/health")).toMatchObject({ status: 200, body: { status: "ok" } });

  const done = await api.session({ n: "é" }, { unknown_field: 1 });
  expect(done).toEqual({
    id: UUID,
    run_id: done.id,
    status: "completed",
    input: { n: "é" },
    output: { got: { n: "é" } },
    error: null,
    call_count: 1,
    pending_seq: null,
    pending_prompt: null,
    pending_details: null,
    pending_signal_name: null,
    pending_signal_names: [],
    pending_signal_deadline: null,
    pending_approval: null,
    policy_profile: null,
  });
  expect(await api.view(done.id)).toEqual(done);

  const failed = await api.session({ fail: true });
  expect(failed).toMatchObject({ status: "failed", output: null, call_count: 0 });
  expect(failed.error).toMatch(/^JavaScript exception: TypeError: no good\n.*agent\.ts/s);

  const named = await api.session([1], { sessionId: "my run é", agent: "other.ts", policyProfile: "untrusted" });
  expect(named).toMatchObject({ id: "my run é", run_id: UUID, output: "other", policy_profile: "untrusted" });
  expect(await api.view(encodeURIComponent(named.id))).toEqual(named);
  expect(await api.view(named.run_id)).toEqual(named);
  expect(await api.post("/sessions", { input: 1, session_id: named.id })).toEqual(refusal(409));

  const { sessions } = (await api.get("/sessions")).body;
  expect(sessions.map(({ id }) => id)).toEqual([named.id, failed.id, done.id]);
  expect(sessions[2]).toEqual({
    id: done.id,
    run_id: done.id,
    status: "completed",
    error: null,
    created_at: TIME,
    pending_prompt: null,
    pending_signal_name: null,
    pending_signal_names: [],
  });
  expect(await api.session(null, { session_id: " " })).toMatchObject({ id: UUID, input: null, status: "completed" });

  const { snapshot_manifest, ...checkpoint } = (await api.get(`/sessions/${done.id}/checkpoint`)).body;
  const call_log = [expect.objectContaining({ seq: 1, function: "log", timestamp: TIME })];
  expect(checkpoint).toEqual({ id: done.id, run_id: done.id, status: "completed", input: done.input, call_log });
  expect(snapshot_manifest).toMatchObject({ call_log_len: 1, entry: { path: "agent.ts" }, pending: null });
  expect((await api.get(`/sessions/${done.id}/snapshot`)).body).toEqual({
    id: done.id,
    run_id: done.id,
    snapshot_manifest,
  });
  expect((await api.get("/agents")).body.agents).toEqual([
    { name: "agent.ts", default: true },
    { name: "other.ts", default: false },
  ]);
  await expect.poll(() => JSON.parse(api.app.read(`.chidori/runs/${done.id}/output.json`))).toEqual(done.output);
});

test("a bad request is refused with its own status, and starts nothing", async () => {
  const api = await serve({ "agent.ts": ECHO });
  const create = (body, headers?) => api.post("/sessions", body, headers);
  expect(await create("{oops")).toEqual(refusal(400, "not valid JSON"));
  expect(await create("")).toEqual(refusal(400, "not valid JSON"));
  expect(await create('{"input":1}', { "content-type": "text/plain" })).toEqual(refusal(415, "application/json"));
  expect(await create([])).toEqual(refusal(422, "object"));
  expect(await create({})).toEqual(refusal(422, "input"));
  for (const field of ["agent", "session_id", "policy_profile", "replay_from", "attempt_number"]) {
    expect(await create({ input: 1, [field]: 1.5 })).toEqual(refusal(422, field));
  }
  for (const name of ["../agent.ts", "agent.js", "a b.ts", `${"a".repeat(125)}.ts`]) {
    expect(await create({ input: 1, agent: name })).toEqual(refusal(400, "agent"));
  }
  expect(await create({ input: 1, agent: "absent.ts" })).toEqual(refusal(404, "absent.ts"));
  expect(await create({ input: 1, policy_profile: "trusted" })).toEqual(refusal(400, "trusted"));
  expect(await create({ input: 1, session_id: "a/b" })).toEqual(refusal(400, "session_id"));
  expect(await create({ input: 1, replay_from: [{ seq: "one" }] })).toEqual(refusal(400, "record 1"));
  expect(await create(`{"input":${"[".repeat(1e5)}${"]".repeat(1e5)}}`)).toEqual(refusal(413, "nested"));
  expect(await api.post("/sessions/stream", { input: 1, policy_profile: "x" })).toEqual(refusal(400));

  const huge = Buffer.alloc(17 * 2 ** 20, " ");
  for (const body of [huge, new Blob([huge]).stream()]) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${api.url}/sessions`, { method: "POST", headers, body, duplex: "half" });
    expect({ status: response.status, body: await response.json() }).toEqual(refusal(413, "limit"));
  }

  for (const path of ["", "/checkpoint", "/snapshot", "/holdings", "/stream"]) {
    expect(await api.get(`/sessions/nobody${path}`)).toEqual(refusal(404, "nobody"));
  }
  for (const path of ["resume", "approve", "signal", "replay", "cancel"]) {
    expect(await api.post(`/sessions/nobody/${path}`, { response: "", name: "x" })).toEqual(refusal(404, "nobody"));
    expect(await api.get(`/sessions/nobody/${path}`)).toEqual(refusal(405, "POST"));
  }
  expect(await api.request("DELETE", "/sessions")).toMatchObject({ status: 405, headers: { allow: "POST, GET" } });
  expect(await api.get("/sessions/%E0%A4")).toEqual(refusal(400, "percent"));
  expect(await api.get(`/sessions/${"x".repeat(5000)}`)).toEqual(refusal(404));
  expect(await api.get("/sessions/%00")).toEqual(refusal(404));
  expect((await api.get("/sessions")).body).toEqual({ sessions: [] });

  const large = "x".repeat(2 * 2 ** 20);
  expect((await api.session(large)).output.got === large).toBe(true);
  const saved = await create('\uFEFF{"input":\r\n7}', { "content-type": "Application/JSON; charset=utf-8" });
  expect(saved.body.output).toEqual({ got: 7 });
});

test("input that the schema rejects is a 400 that carries the failed session", async () => {
  const api = await serve({
    "agent.ts": 'run(async () => 1, { inputSchema: { type: "object", required: ["topic"] } });',
  });
  const answer = await api.post("/sessions", { input: {} });
  expect(answer).toEqual(refusal(400, "topic"));
  expect(answer.body.session).toMatchObject({ id: UUID, status: "failed" });
});

test("a replay calls no provider for recorded calls, and is live past them", async () => {
  const provider = await anthropicServer((request) => `reply ${request.index}`);
  const source = "return [await chidori.prompt('a'), await chidori.prompt('b'), Math.random()];";
  const api = await serve({ "agent.ts": agent(source) }, provider.env);
  const first = await api.session({ n: 1 }, { policy_profile: "supervised" });
  const { call_log } = (await api.get(`/sessions/${first.id}/checkpoint`)).body;
  expect(call_log[0]).toMatchObject({ function: "prompt", token_usage: { input_tokens: 10, output_tokens: 5 } });

  const again = await api.post(`/sessions/${first.id}/replay`);
  expect(again.status).toBe(201);
  expect(again.body).toEqual({ ...first, id: UUID, run_id: again.body.id, replayed_from: first.id });
  expect(again.body.id).not.toBe(first.id);
  expect(await api.session({ n: 1 }, { replay_from: call_log })).toMatchObject({ output: first.output, call_count: 2 });
  const bare = call_log.map(({ replay, ...record }) => record);
  expect((await api.session({ n: 1 }, { replay_from: bare })).output.slice(0, 2)).toEqual(["reply 0", "reply 1"]);
  expect(provider.requests).toHaveLength(2);

  const frames = await (await api.stream({ input: { n: 1 }, replay_from: call_log.slice(0, 1) })).ended;
  expect(frames.filter(({ event }) => event === "call").map(({ data }) => data.seq)).toEqual([2]);
  expect(frames.at(-1).data.output).toEqual(["reply 0", "reply 2", first.output[2]]);

  const altered = [{ ...call_log[0], function: "memory" }];
  expect((await api.session({ n: 1 }, { replay_from: altered })).error).toContain("Replay divergence");
});

test("call_count is the length of the call log, whatever is still open", async () => {
  const api = await serve({
    "agent.ts": agent(`
      await chidori.log("start");
      if (input === "race") return Promise.race([chidori.signal("never"), chidori.memory.get("k")]);
      if (input === "nested") return chidori.callAgent("child.ts", "ask");
      if (input === "wide") return Promise.all(Array.from({ length: 150 }, (_, k) => chidori.input("q" + k)));
      return (await chidori.actors.spawn("child.ts")).join();`),
    "child.ts": agent(`await chidori.log("child"); return input === "ask" ? chidori.input("well?") : 1;`),
  });
  for (const input of ["race", "nested", "wide", "actor"]) {
    const { id, call_count, error } = await api.session(input);
    expect(error).toBeNull();
    expect(call_count, input).toBe((await api.get(`/sessions/${id}/checkpoint`)).body.call_log.length);
  }
});

test("with no agent file, a session must name one", async () => {
  const api = await serve({ "one.ts": ECHO }, {}, []);
  expect(await api.post("/sessions", { input: 1 })).toEqual(refusal(400, "agent"));
  expect(await api.post("/hook", {})).toEqual(refusal(404));
  expect((await api.session(1, { agent: "one.ts" })).output).toEqual({ got: 1 });
});
