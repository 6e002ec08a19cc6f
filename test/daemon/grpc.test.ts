import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { Until } from "../../src/gen/chidori/v1/run.ts";
import { agent, project, REPO } from "../support/project.ts";
import { ASKS, COLLECTOR, expectRefusal, grpc, HELLO, NEVER, WAITS } from "./agents.ts";

const FILES = { "hello.ts": HELLO, "asks.ts": ASKS, "waits.ts": WAITS, "collector.ts": COLLECTOR };
const exec = promisify(execFile);
const tcpOf = (daemon) => /Serving gRPC on ([^"]+)/.exec(daemon.stdout)[1];

/** A client that knows nothing of Chidori but what reflection tells it. */
async function stranger(address, method, body, ...flags) {
  const args = ["curl", "--protocol", "grpc", "--http2-prior-knowledge", "-d", JSON.stringify(body), ...flags];
  const buf = join(REPO, "node_modules/@bufbuild/buf/bin/buf");
  const { stdout, stderr } = await exec(process.execPath, [buf, ...args, `http://${address}/${method}`]).catch(
    (error) => error,
  );
  return stdout ? JSON.parse(stdout) : stderr;
}

test("a stranger's client finds the API by reflection, and gets standard status codes", async () => {
  const p = project(FILES);
  const address = tcpOf(await p.daemon(["--grpc", "0", "--agent", "hello.ts"]));
  const call = (method, body) => stranger(address, `chidori.v1.${method}`, body);

  expect(await stranger(address, "grpc.health.v1.Health/Check", {})).toEqual({ status: "SERVING" });
  const { run } = await call("RunService/StartRun", { input_json: '{"name":"Ada"}', session_id: "mine" });
  expect(run).toMatchObject({ status: "completed", outputJson: '{"hello":"Ada"}', sessionId: "mine", costUsd: 0 });
  expect(await call("RunService/StartRun", { sessionId: "mine" })).toContain('"already_exists"');
  expect(await call("RunService/StartRun", { inputJson: "{" })).toMatch(
    /"invalid_argument".*input_json is not valid JSON/s,
  );
  expect(await call("RunService/GetRun", { target: "nobody" })).toContain('"not_found"');
  expect(await call("RunService/Signal", { target: "mine", name: "go" })).toContain('"failed_precondition"');
  expect(await call("DaemonService/CollectGarbage", {})).toContain("older_than_ms is required");
});

test("the TCP listeners take TLS and want the key, but for health; the socket does not", async () => {
  const p = project(FILES);
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  const pair = [
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
    "-keyout",
    "key.pem",
    "-out",
    "cert.pem",
  ];
  await exec("openssl", ["req", "-x509", ...pair, ...subject], { cwd: p.dir });
  const flags = ["--grpc", "0", "--tls-cert", "cert.pem", "--tls-key", "key.pem"];
  const daemon = await p.daemon(flags, { env: { CHIDORI_API_KEY: "old, new" } });
  expect(daemon.url).toMatch(/^https:/);

  const address = tcpOf(daemon).replace("127.0.0.1", "localhost");
  const elsewhere = project(
    { "remote.ts": HELLO },
    { NODE_EXTRA_CA_CERTS: p.path("cert.pem"), CHIDORI_ADDR: `https://${address}` },
  );
  const withKey = (key) => ({ env: { CHIDORI_API_KEY: key } });
  await elsewhere.json(["agents", "spawn", "remote.ts", "--name", "far", "--json"], withKey("new"));
  expectRefusal(await elsewhere.cli(["agents", "list"]), /CHIDORI_API_KEY/);
  expectRefusal(await elsewhere.cli(["agents", "logs", "far"], withKey("wrong")), /CHIDORI_API_KEY/);
  expectRefusal(await elsewhere.cli(["agents", "list", "--addr", address], withKey("new")), /No answer/);
  expect(await p.json(["agents", "join", "far", "--json"])).toMatchObject({ status: "completed" });

  const plain = project();
  const open = grpc(plain, tcpOf(await plain.daemon(["--grpc", "0"], withKey("k"))));
  expect(await open.health.check({ service: "" })).toEqual({ status: 1 });
  await expect(open.daemon.getTree({})).rejects.toThrow(/valid key/);
});

test("a session is followed through its prompt, question and child to its end", async () => {
  const body = `
    await chidori.log("first");
    const colour = await chidori.input("Which colour?");
    const child = await chidori.actors.spawn("child.ts");
    await child.join();
    return chidori.prompt(colour);`;
  const p = project(
    { "main.ts": agent(body), "child.ts": agent(`await chidori.log("child");`) },
    { CHIDORI_TEST_LLM_RESPONSE: "fine" },
  );
  const daemon = await p.daemon();
  const api = grpc(p);
  const { runId, questions } = await api.start("main.ts");
  expect(questions).toMatchObject([{ kind: "input", prompt: "Which colour?" }]);
  expect(await (await fetch(`${daemon.url}/sessions/${runId}`)).json()).toMatchObject({ status: "paused" });

  const follow = async (onPause?) => {
    const events = [];
    for await (const event of api.runs.followRun({ target: runId }, NEVER)) {
      events.push(event);
      if (event.run?.status === "paused") await onPause();
    }
    const calls = events.flatMap(({ callJson }) => (callJson ? JSON.parse(callJson).seq : []));
    return {
      calls: calls.sort((a, b) => a - b),
      text: events.map(({ prompt }) => prompt?.delta ?? "").join(""),
      last: events.at(-1).run,
    };
  };
  const live = await follow(async () => {
    const answer = (text) => api.runs.answer({ target: runId, text, until: Until.UNTIL_ACCEPTED });
    const outcomes = await Promise.allSettled([answer("red"), answer("blue")]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  });
  expect(live).toMatchObject({
    calls: [1, 2, 3, 4, 5, 1e9 + 1],
    text: "fine",
    last: { status: "completed", outputJson: '"fine"' },
  });
  expect(await follow()).toEqual({ ...live, text: "" });
});

test("a stream of starts answers each by its tag, and lists come in pages", async () => {
  const p = project(FILES);
  await p.daemon();
  const { runs } = grpc(p);
  const count = 1500;
  const starts = Array.from({ length: count }, (_, tag) => ({
    tag,
    start: {
      code: { file: tag === 7 ? "absent.ts" : "hello.ts" },
      inputJson: `{"name":${tag}}`,
      until: Until.UNTIL_END,
    },
  }));
  const requests = [starts.slice(0, 1), [], starts.slice(1)].map((starts) => ({ starts }));
  const responses = (await Array.fromAsync(runs.startRuns(requests, NEVER))).flatMap(({ results }) => results);
  expect(new Set(responses.map(({ tag }) => tag)).size).toBe(count);
  for (const { tag, run, refusal } of responses)
    expect(run?.outputJson ?? refusal.code).toBe(tag === 7 ? 5 : `{"hello":${tag}}`);

  const page = await runs.listRuns({ pageSize: 0, pageToken: "" });
  expect([page.runs.length, page.nextPageToken === ""]).toEqual([100, false]);
  expect(new Set((await p.json(["runs", "--json"])).map(({ runId }) => runId)).size).toBe(count - 1);
});

test("a message past grpc-js's default limit arrives, and bad code is refused", async () => {
  const p = project(FILES);
  await p.daemon();
  const api = grpc(p);
  const large = "é".repeat(2.5e6);
  expect((await api.start("hello.ts", { name: large })).outputJson === JSON.stringify({ hello: large })).toBe(true);

  const program = {
    root: "/",
    cwd: "/",
    entry: "root:a.ts",
    modules: { "root:a.ts": { path: "a.ts", bundle: "abc" } },
    tools: [],
    files: {},
  };
  const spawn = (programJson, objects) => api.spawn("", "x", { code: { pinned: { programJson, objects } } });
  await expect(spawn("[]", {})).rejects.toThrow(/not a program/);
  await expect(spawn(JSON.stringify(program), {})).rejects.toThrow(/abc was not sent/);
  await expect(spawn(JSON.stringify(program), { abc: "forged" })).rejects.toThrow(/does not match/);
  await expect(api.spawn("hello.ts", "x", { restart: "often" })).rejects.toThrow(/resume, clean, never/);
});

test("a paused session holds no slot, even while its caller waits for the end", async () => {
  const p = project(FILES, { CHIDORI_MAX_CONCURRENT_SESSIONS: "1" });
  await p.daemon();
  const api = grpc(p);
  const ending = api.start("waits.ts", {}, { sessionId: "s", until: Until.UNTIL_END });
  await expect.poll(() => api.run("s").then(({ status }) => status, String)).toBe("waiting");
  const { run, deliverySeq } = await api.runs.signal({
    target: "s",
    name: "go",
    payloadJson: "1",
    until: Until.UNTIL_REST,
  });
  expect([run.status, deliverySeq, (await ending).outputJson]).toEqual(["completed", 1, "1"]);
});
