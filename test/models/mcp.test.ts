import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";
import { createMcpServer } from "./mcp-server.ts";
import { modelAgent, runAndReplay } from "./support.ts";

const stdio = (log) => ({ command: process.execPath, args: [join(import.meta.dirname, "mcp-server.ts"), log] });
const configOf = (servers) => ({ "mcp.json": `\uFEFF${JSON.stringify({ servers })}\r\n` });
const ENV = { CHIDORI_MCP_CONFIG: "mcp.json" };
const linesOf = (home, path) => home.read(path).trim().split("\n");

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a stdio server starts on first need, serves calls and the tool loop, and ends with the run", async () => {
  const provider = await chatServer([{ toolCalls: [{ name: "notes__add", input: { a: 2, b: 3 } }] }, "Five."]);
  const { output, home } = await runAndReplay(
    modelAgent(`return [
      await chidori.prompt("go", { tools: ["notes__add"] }),
      await chidori.tool("notes__add", { a: 1, b: 1 }),
      await chidori.tool("notes__pair"),
      await failure(() => chidori.tool("notes__fail")),
      await failure(() => chidori.tool("notes__add", { a: "x" })),
      JSON.parse(await chidori.tool("notes__env")),
    ];`),
    { ...ENV, ...provider.env },
    {
      files: configOf({ notes: { ...stdio("log"), env: { GIVEN: "yes" } }, unused: stdio("unused") }),
      args: ["--trusted"],
    },
  );
  expect(output.slice(0, 5)).toEqual([
    "Five.",
    '{"sum":2}',
    ["one", "two"].map((text) => ({ type: "text", text })),
    expect.stringContaining("the disk is full"),
    expect.stringMatching(/notes__add failed.*Invalid/is),
  ]);
  expect(output[5].GIVEN).toBe("yes");
  expect(JSON.stringify(output[5])).not.toContain(provider.key);
  expect(provider.requests[0].body.tools[0].function).toMatchObject({
    name: "notes__add",
    description: "Adds.",
    parameters: { required: ["a", "b"] },
  });
  expect(provider.requests[1].text).toBe('{"sum":5}');
  const [started, ...calls] = linesOf(home, "log");
  expect(calls).toEqual(["add", "add"]);
  expect(isAlive(Number(started.split(" ")[1]))).toBe(false);
  expect(existsSync(home.path("unused"))).toBe(false);
});

test("a broken server is skipped with a warning, and a denied call never reaches a sound one", async () => {
  const servers = {
    notes: stdio("log"),
    off: { ...stdio("off"), enabled: false },
    bare: {},
    absent: { command: "no-such-program" },
    dies: { command: process.execPath, args: ["-e", "console.error('needs a token')"] },
  };
  const { output, stderr, home } = await runAndReplay(
    modelAgent(
      `return [await failure(() => chidori.tool("nope")), await failure(() => chidori.tool("notes__add", { a: 1, b: 1 }))];`,
    ),
    ENV,
    { files: configOf(servers), args: ["--untrusted"] },
  );
  expect(output[0]).toMatch(
    /^Unknown tool: nope\. Available tools: notes__add, notes__crash, notes__env, notes__fail, notes__pair\./,
  );
  expect(output[1]).toContain("policy: `tool:notes__add` denied");
  for (const warning of [
    /bare is skipped.*`command`/,
    /absent failed to start.*ENOENT/,
    /dies failed to start.*needs a token/,
  ]) {
    expect(stderr).toMatch(warning);
  }
  expect(linesOf(home, "log")).toHaveLength(1);
  expect(existsSync(home.path("off"))).toBe(false);
});

test("a server that dies fails the call in hand, is restarted, and shows in the daemon's tree", async () => {
  const source = modelAgent(`const error = await failure(() => chidori.tool("notes__crash"));
    await chidori.signal("go");
    return [error, await chidori.tool("notes__add", { a: 1, b: 2 })];`);
  const home = project({ "a.ts": source, ...configOf({ notes: stdio("log") }) }, ENV);
  await home.daemon(["--trusted"]);
  await home.json(["agents", "spawn", "a.ts", "--name", "a", "--json"]);
  const nodesOf = (node) => [node, ...node.children.flatMap(nodesOf)];
  const server = async () => nodesOf(await home.json(["tree", "--json"])).filter(({ name }) => name === "mcp:notes");
  await expect.poll(server).toMatchObject([{ status: "running", restarts: 1 }]);
  await home.json(["agents", "send", "a", "go", "--json"]);
  const { output } = await home.json(["agents", "join", "a", "--json"]);
  expect(output).toEqual([expect.stringMatching(/notes__crash failed.*out of ink/), '{"sum":3}']);
});

test("a call that waits for approval through a restart of the daemon is made once it is approved", async () => {
  const source = modelAgent(`return chidori.tool("notes__add", { a: 1, b: 2 });`);
  const env = { ...ENV, CHIDORI_POLICY_PROFILE: "supervised" };
  const home = project({ "a.ts": source, ...configOf({ notes: stdio("log") }) }, env);
  const daemon = await home.daemon();
  await home.json(["agents", "spawn", "a.ts", "--name", "a", "--json"]);
  const status = () => home.json(["agents", "status", "a", "--json"]);
  await expect.poll(status).toMatchObject({ status: "paused" });
  await daemon.kill();
  await home.daemon();
  expect(linesOf(home, "log")).not.toContain("add");
  await home.json(["approve", "a", "--json"]);
  await expect.poll(status).toMatchObject({ status: "completed", output: '{"sum":3}' });
});

/** A Streamable HTTP server with sessions. `before` may answer a tool call in its place. */
async function httpServer(before) {
  const sessions = new Map();
  const tokens = new Set();
  const server = createServer(async (request, response) => {
    tokens.add(request.headers.authorization);
    const body = request.method === "POST" ? await json(request) : undefined;
    if (body?.method === "tools/call" && before(body.params.arguments, { request, response, sessions })) return;
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    const transport =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => void sessions.set(made, transport),
      });
    if (!id) await createMcpServer().connect(transport);
    await transport.handleRequest(request, response, body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, tokens };
}

test("an HTTP server gets its token, its failures are told apart, and a lost session is made anew", async () => {
  let hasForgotten = false;
  const { url, tokens } = await httpServer(({ a }, { request, response, sessions }) => {
    if (a === 404 && !hasForgotten) sessions.clear();
    hasForgotten ||= a === 404;
    if (a === 0) return response.destroy();
    return (a === 401 || a === 403) && response.writeHead(a).end(`bad ${request.headers.authorization}`);
  });
  const secret = (key, host) => ({ key, value: `s3cret-of-${key}`, allowedHosts: [host] });
  const secrets = {
    __CHIDORI_SECRET__crm__: secret("CRM", "127.0.0.1"),
    __CHIDORI_SECRET__far__: secret("FAR", "far.test"),
  };
  const servers = Object.fromEntries(
    ["crm", "far"].map((id) => [id, { transport: "http", url, authToken: `__CHIDORI_SECRET__${id}__` }]),
  );
  const { output, records, stderr } = await runAndReplay(
    modelAgent(`const add = (a) => chidori.tool("crm__add", { a, b: 1 });
      const errors = [];
      for (const a of [401, 403, 0]) errors.push(JSON.parse(await failure(() => add(a))).mcpError);
      return { errors, sums: [await add(1), await add(404)], far: await failure(() => chidori.tool("far__add")) };`),
    { ...ENV, CHIDORI_SECRET_ENV: JSON.stringify(secrets) },
    { files: configOf(servers), args: ["--trusted"] },
  );
  expect(output.errors).toMatchObject(
    ["unauthorized", "insufficient_scope", "transport"].map((kind) => ({ kind, server: "crm" })),
  );
  expect(output.sums).toEqual(['{"sum":2}', '{"sum":405}']);
  expect(output.far).toMatch(/Unknown tool.*FAR is not allowed for host/);
  expect([...tokens]).toEqual(["Bearer s3cret-of-CRM"]);
  expect(JSON.stringify(records) + stderr).not.toContain("s3cret");
});
