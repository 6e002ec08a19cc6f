import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { hasNats } from "../cluster/cluster.ts";
import { project, REPO } from "../support/project.ts";

test.skipIf(!hasNats)("the cluster example's reviewer outlives its node, and nothing is left", async ({ signal }) => {
  const { dir } = project();
  const env = { PATH: process.env.PATH, TMPDIR: dir, NODE_DISABLE_COMPILE_CACHE: "1" };
  const { stdout } = await promisify(execFile)("bash", [join(REPO, "examples/cluster/run.sh")], { env, signal });

  const [before, after] = stdout.split("Killing west");
  expect(before).toMatch(/east +active +1\nwest +active +1\n/);
  expect(before).toContain('"reviewed": "otters"');
  expect(after).toContain('"reviewed": "otters, herons"');
  expect(after).toMatch(/east +active +2\nwest +down/);

  expect(readdirSync(dir)).toEqual([]);
  const natsPort = Number(/NATS at 127\.0\.0\.1:(\d+)/.exec(stdout)[1]);
  await expect(once(connect(natsPort, "127.0.0.1"), "connect")).rejects.toThrow("ECONNREFUSED");
});
