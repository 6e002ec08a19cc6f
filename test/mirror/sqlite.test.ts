import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { keepsFiles, restoresAPausedRun } from "./scenarios.ts";

const sqlite = () => ({ CHIDORI_RUN_STORE: "sqlite", CHIDORI_RUN_DB: project().path("my copies/runs.db") });

test("a SQLite mirror keeps files, in a database that only its owner can read", async () => {
  const env = sqlite();
  await keepsFiles(env);
  expect(statSync(env.CHIDORI_RUN_DB).mode & 0o777).toBe(0o600);
});

test("an empty directory takes a paused run over from SQLite", () => restoresAPausedRun(sqlite()));
