import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { project, REPO } from "../support/project.ts";

function withExamples(env = {}) {
  const copy = project({}, env);
  cpSync(join(REPO, "examples"), copy.path("examples"), {
    recursive: true,
    filter: (path) => !path.endsWith(".chidori"),
  });
  return copy;
}

test("the worker pool does every job but the one that crashes a worker", async () => {
  expect(
    await withExamples().json(["run", "examples/worker-pool/main.ts", "-i", '{"jobs":[12,-1,35,97,1001]}']),
  ).toEqual({
    12: "2 × 2 × 3",
    "-1": "set aside",
    35: "5 × 7",
    97: "97",
    1001: "7 × 11 × 13",
  });
});

test("in the nested tree, a second crash escalates one level", async () => {
  expect(await withExamples().json(["run", "examples/nested-tree/main.ts"])).toEqual({
    afterOneCrash: { config: 0, pipeline: 0, fetcher: 1, parser: 1 },
    afterTwo: { config: 0, pipeline: 1, fetcher: 2, parser: 2 },
  });
});

test("triage keeps its counts through new journals and a kill", async () => {
  const app = withExamples();
  const daemon = await app.daemon();
  await app.json(["agents", "spawn", "examples/triage.ts", "--name", "triage", "--json"]);
  const stdin = '{"subject":"Outage"}\n{"subject":"Invoice"}\n'.repeat(300);
  expect(await app.json(["agents", "send", "triage", "email", "--stdin", "--json"], { stdin })).toEqual({
    delivered: 600,
  });
  await daemon.kill();
  await app.daemon();
  expect(await app.json(["agents", "ask", "triage", "stats", "--json"])).toEqual({ urgent: 300, billing: 300 });
});

test("the support desk takes tickets by webhook, answers with a model if there is one, and writes a digest", async () => {
  const app = withExamples({ CHIDORI_TEST_LLM_RESPONSE: "From the model." });
  const { url } = await app.daemon(["--app", "examples/support-desk/chidori.app.yml"]);
  const post = async (path, body) =>
    (
      await fetch(url + path, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      })
    ).json();
  await post("/tickets", { subject: "Password?" });
  await expect
    .poll(() => app.json(["agents", "ask", "ledger", "report", "--json"]))
    .toMatchObject({ latest: [{ id: 1, status: "answered", note: "From the model." }] });
  const { session_id } = await post("/recipes/digest/run", {});
  expect(await (await fetch(`${url}/sessions/${session_id}`)).json()).toMatchObject({ output: "0 open, 1 answered" });
});

test("npm start boots the desk with no model key, and the commands that it prints work as printed", async () => {
  const { dir } = withExamples();
  const options = { cwd: dir, env: { PATH: "/usr/bin:/bin", HOME: dir } };

  async function startAndFollow() {
    const start = spawn(process.execPath, [join(REPO, "scripts/start.ts"), "--http", "127.0.0.1:0"], options);
    const closed = once(start, "close");
    onTestFinished(() => void start.kill());
    let printed = "";
    for (const stream of [start.stdout, start.stderr])
      stream.setEncoding("utf8").on("data", (text) => (printed += text));
    await expect.poll(() => printed).toContain("Ctrl-C stops");
    const commands = printed.match(/^ {2}(export|chidori) .*/gm).join("\n");
    const { stdout } = await promisify(execFile)("sh", ["-ec", commands], options);
    start.kill("SIGINT");
    expect(await closed).toEqual([0, null]);
    return { commands, stdout };
  }

  const { commands, stdout } = await startAndFollow();
  expect(commands).toContain("chidori agents spawn examples/triage.ts --name triage");
  for (const words of ["specialists", "Refund $480", "reset link", '"refunded": 2', "needs a subject", '"other": 1']) {
    expect(stdout).toContain(words);
  }
  expect((await startAndFollow()).stdout).toContain('"other": 2');
}, 180_000);
