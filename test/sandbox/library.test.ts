// The conditions under which isolated-vm is safe to use.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPO } from "../support/project.ts";
import { testSandbox } from "./harness.ts";

const read = (path) => readFileSync(join(REPO, path), "utf8");

test("isolated-vm is past the versions with a sandbox escape", () => {
  const { version } = JSON.parse(read("node_modules/isolated-vm/package.json"));
  const lowest = JSON.parse(read("package.json")).dependencies["isolated-vm"].replace("^", "");
  for (const each of [version, lowest]) expect(each.localeCompare("7.0.2", "en", { numeric: true })).not.toBe(-1);
});

test("an executor runs without Node's snapshot, and makes none of its own", () => {
  const [{ pid }] = testSandbox().executors();
  expect(execFileSync("ps", ["-o", "args=", "-p", String(pid)], { encoding: "utf8" })).toContain("--no-node-snapshot");
  expect(read("dist/executor.cjs")).not.toContain("createSnapshot");
});
