import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { listen, refusal, serve } from "../support/server.ts";

const kinds = (frames) =>
  frames.map(({ event }) => event).filter((event, at, all) => event !== all[at - 1] || event === "call");
const labels = (frames) => frames.map(({ event, data }) => (event === "call" ? data.seq : event));

test("a stream tells of prompts and calls, and ends with one done", async () => {
  const provider = await anthropicServer("Hello there, world");
  const source = `
    if (input.do === "throw") throw new Error("boom");
    if (input.do === "ask") return chidori.input("Name?", { details: "for the badge" });
    if (input.do === "write") return chidori.workspace.write("a.txt", "x");
    await chidori.log("start");
    return chidori.prompt("hi", { type: "draft" });`;
  const api = await serve({ "agent.ts": agent(source) }, { ...provider.env, CHIDORI_POLICY_PROFILE: "supervised" });
  const stream = await api.stream({ input: { generation: { attemptNumber: 4 } }, session_id: "s" });
  const frames = await stream.ended;
  expect(kinds(frames)).toEqual(["call", "prompt_start", "prompt_delta", "prompt_end", "call", "done"]);
  const prompt = {
    stream_id: stream.named("prompt_start")[0].stream_id,
    seq: 2,
    prompt_type: "draft",
    attempt_number: 4,
  };
  expect(stream.named("prompt_start")).toEqual([{ ...prompt, model: "claude-sonnet-4-6" }]);
  expect(
    stream
      .named("prompt_delta")
      .map(({ delta }) => delta)
      .join(""),
  ).toBe("Hello there, world");
  expect(stream.named("prompt_end")).toEqual([{ ...prompt, error: null }]);
  expect(frames.at(-1).data).toEqual({ id: "s", status: "completed", output: "Hello there, world", attempt_number: 4 });
  expect(frames.every(({ data }) => data.attempt_number === 4 && !("type" in data))).toBe(true);

  const stored = await (await api.attach("s")).ended;
  const dataOf = (list) => list.filter(({ event }) => !event.startsWith("prompt")).map(({ data }) => data);
  expect(labels(stored)).toEqual([1, 2, "done"]);
  expect(dataOf(stored)).toEqual(dataOf(frames));
  expect(await api.post("/sessions/stream", { input: {}, session_id: "s" })).toEqual(refusal(409));

  const doneOf = async (action) =>
    (await (await api.stream({ input: { do: action }, session_id: action })).ended).at(-1).data;
  expect(await doneOf("throw")).toEqual({ id: "throw", status: "failed", error: expect.stringContaining("boom") });
  const asking = {
    id: "ask",
    status: "paused",
    pending_seq: 1,
    pending_prompt: "Name?",
    pending_details: "for the badge",
  };
  expect(await doneOf("ask")).toEqual(asking);
  const pending_approval = expect.objectContaining({ target: "workspace:write" });
  expect(await doneOf("write")).toEqual({ id: "write", status: "awaiting_approval", pending_approval });
  expect((await api.post("/sessions/ask/resume", { response: "Ada" })).body.output).toBe("Ada");
});

test("a stream stays open across signal waits, for every follower, until it is cancelled", async () => {
  const api = await serve({
    "agent.ts": agent(`
      await chidori.signal("go");
      await chidori.signal("soon", { timeoutMs: 20 });
      await chidori.signal(["a", "b"]);`),
  });
  const first = await api.stream({ input: {}, session_id: "s" });
  await first.until("paused");
  const wait = {
    pending_seq: 1,
    pending_signal_name: "go",
    pending_signal_names: ["go"],
    pending_signal_deadline: null,
  };
  expect(first.named("paused")).toEqual([{ id: "s", status: "paused", ...wait }]);
  const second = await api.attach("s");

  for (const [index, name] of ["unrelated", "go"].entries()) {
    const { status, body } = await api.post("/sessions/s/signal", { name });
    expect([status, body]).toEqual([202, { id: "s", status: "delivered_live", name, delivery_seq: index + 1 }]);
  }
  await expect.poll(() => first.named("paused").at(-1).pending_seq).toBe(3);
  expect((await api.post("/sessions/s/cancel")).body.active).toBe(true);
  // The short wait may be over before the run is ever idle.
  expect(labels(await first.ended).join(" ")).toMatch(/^paused 1 (paused )?2 paused done$/);
  expect(first.named("done")).toEqual([{ id: "s", status: "cancelled", error: "session cancelled" }]);
  expect(await second.ended).toEqual(first.frames);

  const { id } = await api.session();
  expect((await (await api.attach(id)).ended).map(({ data }) => data)).toEqual([{ id, status: "paused", ...wait }]);
});

test("a retried reply is withdrawn, and a client that reconnects anywhere sees no gap and no repeat", async () => {
  const provider = await anthropicServer([
    { text: "A first try that breaks", midway: "drop" },
    { text: "The whole reply arrives", midway: "hold" },
  ]);
  const api = await serve({ "agent.ts": agent("await chidori.log('a'); return chidori.prompt('hi');") }, provider.env);
  const fickle = await api.stream({ input: {}, session_id: "s" });
  const steady = await api.attach("s");
  await fickle.until("prompt_start", 2);
  fickle.drop();
  const before = await fickle.ended;
  const resumed = await api.attach("s", before.at(-1).id);
  provider.release();

  const all = await steady.ended;
  expect([...before, ...(await resumed.ended)]).toEqual(all);
  const [broken, whole] = steady.named("prompt_end");
  expect([broken.error, whole.error]).toEqual([expect.any(String), null]);
  const kept = steady.named("prompt_delta").filter(({ stream_id }) => stream_id !== broken.stream_id);
  expect(kept.map(({ delta }) => delta).join("")).toBe("The whole reply arrives");

  for (const [index, { id }] of all.entries())
    expect(await (await api.attach("s", id)).ended).toEqual(all.slice(index + 1));
  expect(await api.get("/sessions/s/stream", { "last-event-id": "nonsense" })).toEqual(refusal(400, "Last-Event-ID"));
});

test("a streamed run outlives kill -9, and its event ids still hold", async () => {
  let api = await serve({
    "agent.ts": agent(`
      await (await chidori.actors.spawn("child.ts")).join();
      await chidori.log("before");
      await chidori.signal("go");
      await chidori.log("after");`),
    "child.ts": agent("await chidori.log('one'); await chidori.log('two');"),
  });
  const stream = await api.stream({ input: {}, session_id: "s" });
  await stream.until("paused");
  api = await api.crash();
  expect((await api.post("/sessions/s/signal", { name: "go" })).body.status).toBe("completed");

  const seqs = (frames) => labels(frames).filter(Number.isInteger);
  const recorded = (await api.get("/sessions/s/checkpoint")).body.call_log.map(({ seq }) => seq);
  expect(recorded).toHaveLength(7);
  for (const [index, { id }] of stream.frames.entries()) {
    const rest = await (await api.attach("s", id)).ended;
    expect([...seqs(stream.frames.slice(0, index + 1)), ...seqs(rest)].sort()).toEqual(recorded.toSorted());
    expect(rest.at(-1).data.status).toBe("completed");
  }
});

test("a client that stalls or vanishes holds nothing up, and the stalled one still gets every call", async () => {
  const calls = 200;
  const source = `for (let n = 0; n < ${calls}; n++) await chidori.mark("x".repeat(100_000));`;
  const api = await serve({ "agent.ts": agent(`await chidori.signal("go"); ${source}`) });
  const stalled = await api.open("POST", "/sessions/stream", { input: {}, session_id: "s" });
  (await api.attach("s")).drop();
  await api.post("/sessions/s/signal", { name: "go" });
  await expect.poll(async () => (await api.get("/sessions")).body.sessions[0].status).toBe("completed");

  const frames = await listen(stalled).ended;
  const expected = Array.from({ length: calls + 1 }, (_, index) => index + 1);
  expect(labels(frames).filter((label) => label !== "paused")).toEqual([...expected, "done"]);
});

test("SIGTERM ends the server in good order while streams are open", async () => {
  const api = await serve({ "agent.ts": agent("await chidori.signal('go');") });
  const streams = await Promise.all(Array.from({ length: 50 }, () => api.stream({ input: {} })));
  await Promise.all(streams.map((stream) => stream.until("paused")));
  expect((await api.process.kill("SIGTERM")).code).toBe(0);
  for (const stream of streams) expect(labels(await stream.ended)).toEqual(["paused"]);
});
