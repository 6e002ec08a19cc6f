import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { COLLECTOR, expectRefusal, grpc, HELLO } from "./agents.ts";

async function serving(files = {}) {
  const p = project({ "collector.ts": COLLECTOR, ...files });
  await p.daemon();
  const agents = (...args) => p.json(["agents", ...args, "--json"]);
  return { p, api: grpc(p), agents };
}

test("an agent is spawned, messaged, asked, listed and joined", async () => {
  const { p, api, agents } = await serving({ "payload.json": '{"from":"file"}', "deep/er/.keep": "" });
  const spawned = await agents("spawn", "collector.ts", "--name", "box", "-i", "team=blue");
  expect(spawned).toEqual({ name: "box", runId: expect.stringMatching(/^[0-9a-f-]{36}$/) });

  expect(await agents("send", "box", "add", "plain words")).toEqual({ delivered: true });
  await agents("send", "box", "add", "@payload.json", "--id", "once");
  await agents("send", "box", "add", "@payload.json", "--id", "once");
  const seen = ["plain words", { from: "file" }];
  expect(await p.json(["agents", "ask", "box", "seen"], { cwd: p.path("deep/er") })).toEqual(seen);

  await api.reaches("box", "hibernating");
  const status = await agents("status", "box");
  expect(status).toMatchObject({
    ...spawned,
    status: "hibernating",
    restarts: 0,
    mailbox: 0,
    node: expect.any(String),
  });
  expect(status).toMatchObject({ output: null, error: null, deadline: null, waitingFor: ["add", "seen", "quit"] });
  expect(await agents("list", "--status", "failed")).toEqual([]);
  expect((await p.cli(["agents", "list"])).stdout).toMatch(
    /^NAME +STATUS.*\nbox +hibernating +0 +0 .* add, seen, quit\n$/,
  );
  expect(await agents("join", "box", "--timeout-ms", "1")).toMatchObject({ status: "hibernating" });

  await api.send("box", "quit");
  expect(await agents("join", "box")).toMatchObject({ status: "completed", output: { seen, input: { team: "blue" } } });
  const late = await p.cli(["agents", "send", "box", "add", "--json"]);
  expect(JSON.parse(late.stdout)).toEqual({ delivered: false });
  expectRefusal(late, /box has finished/);
});

test("a mistake gets one line and changes nothing", async () => {
  const { p, api } = await serving({ "broken.ts": "const = ;", "idle.ts": "export const x = 1;" });
  await api.spawn("collector.ts", "box");
  const refused = async (args, pattern) => expectRefusal(await p.cli(["agents", ...args]), pattern);
  await refused(["status", "nobody"], /nobody/);
  await refused(["spawn", "collector.ts", "--name", "box"], /already registered/);
  await refused(["spawn", "collector.ts", "--name", "a/b"], /name/);
  await refused(["spawn", "absent.ts"], /absent\.ts/);
  await refused(["spawn", "broken.ts"], /broken\.ts:1/);
  await refused(["spawn", "idle.ts"], /idle\.ts/);
  await refused(["spawn", "collector.ts", "-i", "oops"], /--input "oops"/);
  await refused(["ask", "box", "unheard", "--timeout-ms", "20"], /20 ms/);
  expect(await p.json(["agents", "list", "--json"])).toMatchObject([{ name: "box" }]);
});

test("lines of stdin are sent in order, up to a bad line or a full mailbox", async () => {
  const { p, api } = await serving();
  await api.spawn("collector.ts", "box", { mailboxLimit: 10 });
  const send = (signal, stdin, ...more) =>
    p.cli(["agents", "send", "box", signal, "--stdin", "--json", ...more], { stdin });

  const saved = '\uFEFF1\r\n\r\n"é"\r\n{"a":3}';
  expect(JSON.parse((await send("add", saved, "--id", "file")).stdout)).toEqual({ delivered: 3 });
  await send("add", saved, "--id", "file");
  expectRefusal(await send("add", "4\n\n5\nsix\n7\n"), /line 4 is not valid JSON.* 2 delivered/);
  expect(await api.ask("box", "seen")).toEqual([1, "é", { a: 3 }, 4, 5]);

  expectRefusal(await send("unheard", `${"0\n".repeat(5000)}bad`), /mailbox full.* 10 delivered/);
  expect((await api.agents.getAgent({ name: "box" })).agent.mailbox).toBe(10);
});

test("every line before a bad one is delivered, however far the daemon is behind", async () => {
  const { p, api } = await serving();
  await api.spawn("collector.ts", "box");
  const stdin = `${"0\n".repeat(40_001)}bad\n`;
  expectRefusal(
    await p.cli(["agents", "send", "box", "unheard", "--stdin"], { stdin }),
    /line 40002 .* 40001 delivered/,
  );
});

test("a stopped or failed agent is revived with its state", async () => {
  const { p, api, agents } = await serving();
  await agents("spawn", "collector.ts", "--name", "box", "--restart", "never");
  await api.send("box", "add", 1);
  await api.ask("box", "seen");
  expect(await agents("stop", "box")).toMatchObject({ status: "stopped" });
  await agents("restart", "box");
  await api.send("box", "add", "boom");
  await api.reaches("box", "failed");
  expect((await p.cli(["agents", "status", "box"])).stdout).toMatch(/Error: .*it blew up\n.*collector\.ts:\d+/);

  await agents("restart", "box", "--skip-message");
  expect(await api.ask("box", "seen")).toEqual([1]);
  await agents("stop", "box");
  await agents("restart", "box", "--clean");
  expect(await api.ask("box", "seen")).toEqual([]);
});

test("dead letters are listed, redriven and dropped", async () => {
  const { p, api, agents } = await serving();
  await agents("spawn", "collector.ts", "--name", "box", "--poison", "dead-letter");
  for (const payload of [1, "boom", 2]) await api.send("box", "add", payload);
  expect(await api.ask("box", "seen")).toEqual([1, 2]);

  const letters = () => p.json(["dead-letters", "list", "box", "--json"]);
  const [letter] = await letters();
  const error = expect.stringContaining("it blew up");
  expect(letter).toEqual({
    id: expect.any(String),
    agent: "box",
    name: "add",
    payload: "boom",
    error,
    at: expect.any(String),
  });
  expect((await p.cli(["dead-letters", "list"])).stdout).toContain(letter.id);

  expect(await p.json(["dead-letters", "redrive", letter.id, "--json"])).toEqual({ delivered: true });
  await api.ask("box", "seen");
  const [again, ...others] = await letters();
  expect([again.payload, again.id === letter.id, others]).toEqual(["boom", false, []]);
  await p.json(["dead-letters", "drop", again.id, "--json"]);
  expect(await letters()).toEqual([]);
  expectRefusal(await p.cli(["dead-letters", "drop", again.id]), /dead letter/);
});

test("an upgrade switches only to code that replays the journal", async () => {
  const { p, api, agents } = await serving({
    "other.ts": agent(`await chidori.log("new"); await chidori.signal("x");`),
  });
  await api.spawn("collector.ts", "box");
  await api.send("box", "add", 1);
  await api.reaches("box", "hibernating");
  expectRefusal(await p.cli(["agents", "upgrade", "box", "other.ts"]), /seq 1/);

  p.write("collector.ts", COLLECTOR.replace("seen.push(message.payload)", "seen.push(message.payload * 10)"));
  await agents("upgrade", "box", "collector.ts", "--dry-run");
  await api.send("box", "add", 2);
  await api.reaches("box", "hibernating");
  await agents("upgrade", "box", "collector.ts");
  expect(await api.ask("box", "seen")).toEqual([10, 20]);
});

test("logs show each line once, and -f follows through continueAsNew to the end", async () => {
  const talker = agent(`
    await chidori.log("up", { life: input.life ?? 1 });
    console.warn("heard", (await chidori.signal("say")).payload);
    if (!input.life) await chidori.continueAsNew({ life: 2 });`);
  const { p, api, agents } = await serving({ "talker.ts": talker });
  await api.spawn("talker.ts", "talker");
  await api.reaches("talker", "hibernating");
  expect(await agents("logs", "talker")).toMatchObject([{ source: "lifecycle" }, { text: "up", fields: { life: 1 } }]);

  const follower = p.start("chidori", ["agents", "logs", "talker", "-f"]);
  await expect.poll(() => follower.stdout).toContain("up");
  await api.send("talker", "say", "one");
  await api.send("talker", "say", "two");
  const { code, stdout } = await follower.done;
  expect(stdout.match(/up .*|heard .*|completed/g)).toEqual([
    'up {"life":1}',
    "heard one",
    'up {"life":2}',
    "heard two",
    "completed",
  ]);
  expect(code).toBe(0);
});

test("the tree shows supervisors, agents and the daemon's parts, and --watch follows it", async () => {
  const { p, api, agents } = await serving({
    "hello.ts": HELLO,
    "chidori.app.yml":
      "agents:\n  - { name: a, agent: collector.ts, keep_alive: true }\nsupervisors:\n  - { name: desk, children: [a] }\n",
  });
  await agents("spawn", "collector.ts", "--name", "b", "--supervisor", "desk");
  const root = await p.json(["tree", "--json"]);
  const all = (node) => [node, ...node.children.flatMap(all)];
  expect(all(root).find(({ name }) => name === "desk")).toMatchObject({
    kind: "supervisor",
    restarts: 0,
    children: [{ name: "a" }, { name: "b" }],
  });
  expect(all(root).map(({ kind }) => kind)).toEqual(expect.arrayContaining(["executor", "listener"]));

  const watcher = p.start("chidori", ["tree", "--watch"]);
  await expect.poll(() => watcher.stdout).toMatch(/─ desk +supervisor.*\n.*├─ a +agent.*\n.*└─ b +agent/);
  await api.send("b", "unheard");
  await expect.poll(() => watcher.stdout).toMatch(/─ b .*1 unread/);
  expect((await watcher.kill("SIGINT")).stderr).toBe("");
});
