import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, test } from "vitest";
import { needs } from "../support/programs.ts";
import { project, REPO } from "../support/project.ts";

const shipped = (name) => join(REPO, "deploy/systemd", name);

test("systemd has no complaint about the unit", (context) => {
  const args = ["verify", shipped("chidorid.service")];
  const { status, stderr } = spawnSync(needs(context, "systemd-analyze"), args, { encoding: "utf8" });
  // An unknown key is only a warning.
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.not.stringContaining("chidorid.service") });
});

test("the daemon starts with the environment file's flags, and an idle one stops without using up its grace", async () => {
  const { CHIDORID_FLAGS } = parseEnv(readFileSync(shipped("chidorid.env"), "utf8"));
  const daemon = await project().daemon(CHIDORID_FLAGS.replace(":8080", ":0").split(" "));
  expect((await fetch(`${daemon.url}/health`)).status).toBe(200);
  expect(await daemon.kill("SIGTERM")).toMatchObject({ code: 0 });
});
