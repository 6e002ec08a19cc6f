// What every backend must do.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { openBackend } from "../../src/mirror/backend.ts";
import { inBatches } from "../../src/mirror/batches.ts";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";

export async function keepsFiles(env) {
  const backend = await openBackend(env, ".");
  onTestFinished(() => backend.close());
  const large = randomBytes(2_500_000);
  // One more than a page of a listing.
  const names = Array.from({ length: 1001 }, (_, n) => `file-${n}.gz`).sort();
  await inBatches(names, (name) => backend.put("many", name, Buffer.from(name)));
  await backend.put("large", "a", Buffer.from("replaced"));
  await backend.put("large", "a", large);
  expect(large.equals(await backend.get("large", "a"))).toBe(true);
  expect((await backend.names("many")).sort()).toEqual(names);
  expect((await backend.folders()).sort()).toEqual(["large", "many"]);

  await backend.remove("large", "a");
  await backend.remove("large", "never");
  expect([await backend.get("large", "a"), await backend.names("large"), await backend.names("none")]).toEqual([
    undefined,
    [],
    [],
  ]);
}

export async function restoresAPausedRun(mirror) {
  const server = await upstream();
  const env = { ...mirror, ...LOOPBACK };
  const code = {
    "agent.ts": agent(`
      await fetch("${server.url}/before", { method: "POST" });
      const child = await (await chidori.actors.spawn("child.ts")).join();
      const { payload } = await chidori.signal("go");
      await chidori.workspace.write("out.txt", await chidori.template("line.j2", { payload }));
      return { child: child.output, payload };`),
    "child.ts": agent(`return (await fetch("${server.url}/child")).status;`),
    "line.j2": "got {{ payload }}",
  };
  const original = project(code, env);
  const { runId, stderr } = await original.cli(["run", "agent.ts", "--trusted"]);
  expect(stderr).not.toContain("mirror");

  const empty = project({}, env);
  expect(await empty.json(["runs", "--json"])).toMatchObject([{ runId, agent: "agent.ts", waitingOn: "signal go" }]);
  expect((await empty.cli(["trace", runId])).stdout).toContain("/child");
  expect(existsSync(empty.path(".chidori"))).toBe(false);
  expect(await empty.cli(["resume", runId, "--trusted"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--take-over"),
  });

  expect(await empty.cli(["resume", runId, "--trusted", "--take-over"])).toMatchObject({ code: 0, stdout: "" });
  await empty.json(["signal", runId, "go", "now", "--json"]);
  expect(await empty.json(["resume", runId, "--trusted"])).toEqual({ child: 200, payload: "now" });
  expect(server.requests.map(({ path }) => path)).toEqual(["/before", "/child"]);
  expect([empty.read("out.txt"), existsSync(original.path("out.txt"))]).toEqual(["got now", false]);

  const verified = await project(code, env).cli(["verify", "agent.ts", runId]);
  expect(verified.stdout, verified.stderr).toMatch(/^verified:/);
}
