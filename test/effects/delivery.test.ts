// What a server sees of requests that a crash or a restart makes again.
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";
import { FAILURE } from "./support.ts";

const keysOf = (requests) => requests.map(({ headers }) => headers["idempotency-key"]);

test("a request caught by a crash goes out again under its key, unless it is atMostOnce", async () => {
  let crashed = false;
  const holdUntilCrash = (_, response) => crashed && response.end("done");
  const server = await upstream({ "/again": holdUntilCrash, "/once": holdUntilCrash });
  const body = `
    const post = (path, more) => fetch("${server.url}" + path, { method: "POST", headers: { authorization: "Bearer t" }, ...more });
    await post("/before");
    return Promise.all([post("/again").then((response) => response.text()), failure(post("/once", { atMostOnce: true }))]);`;
  const app = project({ "agent.ts": agent(body, FAILURE) }, LOOPBACK);
  const first = app.start("chidori", ["run", "agent.ts", "--trusted"]);
  await expect.poll(() => server.requests).toHaveLength(3);
  const { runId } = await first.kill();
  crashed = true;

  expect(await app.json(["resume", runId, "--trusted"])).toEqual(["done", expect.stringContaining("outcome unknown")]);
  expect([server.to("/before").length, server.to("/once").length]).toEqual([1, 1]);
  const [sent, resent] = server.to("/again");
  expect(keysOf([resent])).toEqual([expect.stringContaining(sent.headers["idempotency-key"])]);
  expect(resent.headers.authorization).toBe("Bearer t");
});

test("a restart after an outage calls the upstream again, under a new key", async () => {
  const statuses = [500, 429, 200];
  const server = await upstream({ "/flaky": (_, response) => response.writeHead(statuses.shift()).end("up") });
  const app = project(
    {
      "agent.ts": agent(`return (await chidori.actors.spawn("worker.ts", {}, { restart: "resume" })).join();`),
      "worker.ts": agent(`
        await fetch("${server.url}/before");
        const response = await fetch("${server.url}/flaky", { method: "POST" });
        if (!response.ok) throw new Error("HTTP " + response.status);
        return response.text();`),
    },
    LOOPBACK,
  );
  expect(await app.json(["run", "agent.ts", "--trusted"])).toMatchObject({
    status: "completed",
    output: "up",
    restarts: 2,
  });
  expect(server.to("/before")).toHaveLength(1);
  expect(new Set(keysOf(server.to("/flaky"))).size).toBe(3);
});
