import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { needs } from "../support/programs.ts";
import { project, REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { serve } from "../support/server.ts";
import { FAULTY_REQUESTS, faultyServer, KEY, realServer } from "./fixtures.ts";

const SDK = join(REPO, "sdk/python");
const TESTS = join(import.meta.dirname, "client_test.py");

const python = (args, env = {}) =>
  promisify(execFile)("python3", ["-B", ...args], {
    cwd: project().dir,
    env: { ...process.env, PYTHONPATH: SDK, ...env },
  });

test("the client reaches every route of a real server", async (context) => {
  needs(context, "python3");
  const { stderr } = await python([TESTS, "RealServer"], { URL: (await realServer()).url, KEY });
  expect(stderr).toMatch(/^\.{6}\n.*OK\n$/s);
});

test("only GETs are retried, and each kind of failure has its own error", async (context) => {
  needs(context, "python3");
  const { url, paths } = await faultyServer();
  await python([TESTS, "FaultyServer"], { URL: url });
  expect(paths.slice(0, FAULTY_REQUESTS.length)).toEqual(FAULTY_REQUESTS);
});

test("the example replays its checkpoint with no second call to the model", async (context) => {
  needs(context, "python3");
  const example = join(REPO, "examples/python-replay");
  const provider = await anthropicServer("Otters hold hands.");
  const { url } = await serve({ "agent.ts": readFileSync(join(example, "agent.ts")) }, provider.env);
  const { stdout } = await python([join(example, "replay.py"), url]);
  expect(stdout).toMatch(/replay: .*Otters hold hands.*\nsame output: True/);
  expect(provider.requests).toHaveLength(1);
});

test("the package builds into a wheel that imports and is marked as typed", async (context) => {
  const { dir, path } = project();
  await promisify(execFile)(needs(context, "pyproject-build"), ["--wheel", "--outdir", dir, SDK]);
  const check = "import chidori, importlib.resources as r; print(r.files(chidori).joinpath('py.typed').is_file())";
  expect((await python(["-c", check], { PYTHONPATH: path("chidori-0.1.0-py3-none-any.whl") })).stdout).toBe("True\n");
});
