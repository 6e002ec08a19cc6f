import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import * as sdk from "../../sdk/typescript/src/index.ts";
import { project, REPO } from "../support/project.ts";
import { FAULTY_REQUESTS, faultyServer, KEY, realServer } from "./fixtures.ts";

const { AgentClient, AgentClientError, Checkpoint, ConnectionError, HttpError, isSignalQueued, TimeoutError } = sdk;
const failure = (promise) => promise.then(expect.unreachable, (error) => error);

test("the client reaches every route of a real server", async () => {
  const { url } = await realServer();
  const client = new AgentClient(`${url}/`, { apiKey: KEY });
  expect(await client.health()).toEqual({ status: "ok" });

  const first = await client.run({}, { sessionId: "a b?" });
  expect([first.id, first.ok, first.output[0]]).toEqual(["a b?", true, "héllo"]);
  const stored = JSON.parse(JSON.stringify(await first.checkpoint()));
  expect(Object.keys(stored)).toEqual(["session_id", "input", "call_log", "snapshot_manifest"]);
  expect(first.callLog).toEqual((await client.getCheckpoint(first.id)).call_log);
  expect((await client.getSnapshotManifest(first.id)).run_id).toBe(first.runId);
  for (const again of [client.replay(Checkpoint.fromJSON(stored)), first.replay(), client.replaySession(first.id)]) {
    expect((await again).output).toEqual(first.output);
  }
  expect(await client.listSessions()).toHaveLength(4);

  const asking = await client.run({ do: "ask" });
  expect(asking).toMatchObject({ ok: false, pendingPrompt: "Name?", pendingDetails: "for the badge" });
  expect((await client.resume(asking.id, "Ada")).output).toBe("Ada");
  const late = await failure(client.resume(asking.id, "again"));
  expect(late).toBeInstanceOf(HttpError);
  expect(late).toMatchObject({ status: 409, method: "POST", path: `/sessions/${asking.id}/resume` });
  expect([late.detail, late.message]).toEqual([JSON.parse(late.body).error, expect.stringContaining("HTTP 409")]);

  const waiting = await client.run({ do: "wait" });
  expect(isSignalQueued(await client.signal(waiting.id, { name: "other" }))).toBe(true);
  expect((await client.getHoldings(waiting.id)).signal_inbox.queued).toBe(1);
  const woken = await client.signal(waiting.id, { name: "go", payload: 5 });
  expect([isSignalQueued(woken), woken.output]).toEqual([false, 5]);

  const writing = await client.run({ do: "write" }, { policyProfile: "supervised" });
  expect(writing.pendingApproval.target).toBe("workspace:write");
  expect((await client.approve(writing.id)).output).toBe("a.txt");
  const doomed = await client.run({}, { agent: "worker.ts" });
  expect(await client.cancel(doomed.id, { reason: "enough" })).toMatchObject({ status: "cancelled", reason: "enough" });
  expect((await client.getSession(doomed.id)).error).toBe("enough");

  const events = await Array.fromAsync(client.stream({}));
  expect(events.map(({ type }) => type)).toEqual(["prompt_start", "prompt_delta", "prompt_end", "call", "done"]);
  expect(events[3]).toEqual({ type: "call", record: expect.objectContaining({ result: "héllo" }) });
  expect(await Array.fromAsync(client.attach(events[4].id, { lastEventId: events[1].eventId }))).toEqual(
    events.slice(2),
  );

  expect(await client.listAgents()).toContainEqual({ name: "agent.ts", default: true });
  expect(await client.listDetachedAgents()).toMatchObject([{ name: "worker" }]);
  expect(await client.sendToDetachedAgent("worker", "job", 1)).toEqual({ delivered: true });
  await client.stopDetachedAgent("worker");
  expect((await client.getDetachedAgent("worker")).status).toBe("stopped");
  expect(await client.listRecipes()).toMatchObject([{ name: "yearly" }]);
  expect((await client.getSession((await client.runRecipe("yearly")).session_id)).ok).toBe(true);

  const overridden = new AgentClient(url, { apiKey: KEY, headers: { Authorization: "Bearer wrong" } });
  expect(await failure(overridden.stream({}).next())).toMatchObject({ status: 401 });
});

test("only GETs are retried, and each kind of failure has its own error", async () => {
  const { url, paths } = await faultyServer();
  const client = (fault, options = {}) => new AgentClient(`${url}/${fault}`, { retryDelayMs: 1, ...options });
  expect(await client("flaky").health()).toEqual({ status: "ok" });
  expect(await failure(client("flaky").run({}))).toMatchObject({ status: 503, detail: null });
  expect(await failure(client("reset").health())).toBeInstanceOf(ConnectionError);
  expect(await failure(client("html").health())).toBeInstanceOf(AgentClientError);
  const stream = client("cut").stream({});
  expect((await stream.next()).value).toEqual({ type: "call", record: { seq: 1 } });
  expect(await failure(stream.next())).toBeInstanceOf(ConnectionError);
  expect(paths).toEqual(FAULTY_REQUESTS);

  const timedOut = await failure(client("silent", { timeoutMs: 20 }).run({}));
  expect([timedOut instanceof TimeoutError, timedOut.timeoutMs]).toEqual([true, 20]);
  expect(() => sdk.chidori.prompt).toThrow("chidori:agent");
  expect(() => sdk.run(async () => 1)).toThrow("chidori:agent");
});

test("the packed package imports, and its types check a client and an agent", async () => {
  const app = project({
    "package.json": '{ "type": "module" }',
    "node_modules/@chidori/client/.keep": "",
    "client.ts": `import { AgentClient } from "@chidori/client";
      import type { Signal } from "@chidori/client/agent";
      const name: Signal["name"] = new AgentClient().baseUrl;
      // @ts-expect-error
      const wrong = () => new AgentClient().resume("id", 5);
      console.log(name);`,
    "agent.ts": `/// <reference types="@chidori/client/agent-env" />
      import { chidori, run } from "chidori:agent";
      run(async () => (await chidori.input("Name?")).trim());
      // @ts-expect-error
      chidori.nothing();`,
  });
  const exec = (program, ...args) =>
    promisify(execFile)(program, args, { cwd: app.dir }).catch((error) => expect.fail(error.stdout + error.stderr));
  await exec("npm", "pack", join(REPO, "sdk/typescript"));
  await exec("tar", "xzf", "chidori-client-0.1.0.tgz", "--strip-components=1", "-C", "node_modules/@chidori/client");
  await exec(
    join(REPO, "node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "client.ts",
    "agent.ts",
  );
  expect((await exec(process.execPath, "client.ts")).stdout).toBe("http://localhost:8080\n");
});
