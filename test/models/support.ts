import { expect } from "vitest";
import { agent, project } from "../support/project.ts";

/** In an agent's body: the message that a call rejects with. */
const FAILURE = `const failure = async (call) => { try { await call(); } catch (error) { return error.message; } return "no failure"; };`;

export const modelAgent = (body, head = "") => agent(body, `${head}\n${FAILURE}`);

export const recordsOf = (home, runId) =>
  home
    .read(`.chidori/runs/${runId}/records.jsonl`)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const jsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Runs an agent to its end, then checks that it replays to the same output with no provider or tool in reach. */
export async function runAndReplay(source, env, { files = {}, args = [], stdin = "", packages = false } = {}) {
  const home = project({ "agent.ts": source, ...files });
  if (packages) home.linkPackages();
  const { code, stdout, stderr, runId } = await home.cli(["run", "agent.ts", ...args], { env, stdin });
  expect(code, stderr + stdout).toBe(0);
  const verified = await home.cli(["verify", "agent.ts", runId]);
  expect(verified.stdout, verified.stderr).toMatch(/^verified:/);
  const events = args.includes("--stream") ? jsonLines(stdout) : undefined;
  const output = events ? events.at(-1).output : JSON.parse(stdout);
  return { home, output, events, stderr, runId, records: recordsOf(home, runId) };
}
