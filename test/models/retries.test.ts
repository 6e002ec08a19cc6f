import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { anthropicServer, chatServer } from "../support/providers.ts";
import { jsonLines, modelAgent, recordsOf, runAndReplay } from "./support.ts";

const AT_ONCE = { "retry-after": "0" };

test.each([
  ["Anthropic", anthropicServer],
  ["Chat Completions", chatServer],
])("a half-streamed reply from %s is ended with an error and retried under a new id", async (_, server) => {
  const failures = ["drop", "end", "overloaded"].map((midway) => ({ text: "Lost words", midway }));
  const provider = await server([...failures, "Kept for good"]);
  const source = modelAgent(`return chidori.prompt("hi", { type: "draft" });`);
  const { events, output, records } = await runAndReplay(source, provider.env, { args: ["--stream"] });
  const streams = Object.values(Object.groupBy(events.slice(0, -2), (event) => event.stream_id));
  const told = streams.map((stream) => stream.map((event) => event.delta ?? event.model ?? event.error));
  const failed = (cause) => ["claude-sonnet-4-6", "Lost ", expect.stringMatching(cause)];
  expect(told).toEqual([
    failed(/connection/),
    failed(/closed the connection/),
    failed(/Overloaded/),
    ["claude-sonnet-4-6", "Kept ", "for ", "good", null],
  ]);
  expect(streams.flat().every(({ seq, prompt_type }) => seq === 1 && prompt_type === "draft")).toBe(true);
  expect(events.slice(-2).map((event) => event.type)).toEqual(["call", "done"]);
  expect(output).toBe("Kept for good");
  expect(records).toHaveLength(1);
});

test("a token reaches a follower while the rest of the reply is still to come", async () => {
  const provider = await anthropicServer({ text: "First second", midway: "hold" });
  const home = project({ "a.ts": modelAgent(`return chidori.prompt("hi");`) }, provider.env);
  const run = home.start("chidori", ["run", "a.ts", "--stream"]);
  await expect.poll(() => run.stdout).toContain('"delta":"First "');
  provider.release();
  expect((await run.done).stdout).toContain('"output":"First second"');
});

test("an outage is tried eight times, and a silent provider or an endless wait is given up on", async () => {
  const provider = await anthropicServer(
    ({ text }) =>
      ({
        down: { status: 529, message: "Overloaded", headers: AT_ONCE },
        silent: { hold: true },
        stalled: { text: "one two", midway: "hold" },
        tomorrow: { status: 429, headers: { "retry-after": "86400" } },
      })[text],
  );
  const { output } = await runAndReplay(
    modelAgent(
      `return Promise.all(["down", "silent", "stalled", "tomorrow"].map((text) => failure(() => chidori.prompt(text))));`,
    ),
    { ...provider.env, CHIDORI_MODEL_TIMEOUT_MS: "3000" },
    { args: ["--stream"] },
  );
  const causes = [/529 Overloaded.*after 8 tries/, /timed out/, /timed out/, /429.*retry after 86400 s/];
  expect(output).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  expect(provider.requests).toHaveLength(11);
  await expect.poll(() => provider.requests.filter((request) => request.aborted)).toHaveLength(2);
});

test("one 429 holds back fifty other runs for its retry-after, and none spends a restart", async () => {
  const provider = await chatServer([{ status: 429, headers: { "retry-after": "3" } }, "ok"]);
  const source = modelAgent(`const first = chidori.prompt("first");
    await chidori.input("Refused yet?");
    const workers = await Promise.all(Array.from({ length: 50 }, () => chidori.agents.spawn("worker.ts")));
    const outcomes = await Promise.all(workers.map((worker) => worker.join()));
    return [await first, ...outcomes.map(({ output, restarts }) => output + restarts)];`);
  const home = project({ "a.ts": source, "worker.ts": modelAgent(`return chidori.prompt("next");`) }, provider.env);
  const run = home.start("chidori", ["run", "a.ts", "--stream"], { stdin: "open" });
  await expect.poll(() => run.stdout).toContain("answered 429");
  run.child.stdin.end("yes\n");
  expect(jsonLines((await run.done).stdout).at(-1).output).toEqual(["ok", ...Array(50).fill("ok0")]);
  const [refused, ...later] = provider.requests.map(({ at }) => at);
  expect(later).toHaveLength(51);
  expect(Math.min(...later)).toBeGreaterThanOrEqual(refused + 3000);
});

test("when one of ten parallel calls fails, --retry-failed pays for that call alone", async () => {
  let isBroken = true;
  const provider = await chatServer(({ text }) => {
    if (text === "3" && isBroken) return { status: 400, message: "try later", hold: true };
    return { text: `r${text}` };
  });
  const source = modelAgent(`return Promise.all(Array.from({ length: 10 }, (_, k) => chidori.prompt(String(k))));`);
  const home = project({ "a.ts": source }, provider.env);
  const run = home.start("chidori", ["run", "a.ts"]);
  await expect.poll(() => provider.requests).toHaveLength(10);
  provider.release();
  const { code, runId } = await run.done;
  expect(code).toBe(1);
  isBroken = false;
  expect(await home.json(["resume", "a.ts", runId, "--retry-failed"])).toEqual(
    Array.from({ length: 10 }, (_, k) => `r${k}`),
  );
  expect(provider.requests.slice(10).map(({ text }) => text)).toEqual(["3"]);
  expect(recordsOf(home, runId)).toHaveLength(10);
});

test("a run killed in mid-dialogue resumes by sending the whole context for the unfinished turn alone", async () => {
  const provider = await chatServer(["A", { hold: true }, "B"]);
  const source = modelAgent(
    `const chat = chidori.conversation({ system: "S" }); return [await chat.say("a"), await chat.say("b")];`,
  );
  const home = project({ "a.ts": source }, provider.env);
  const run = home.start("chidori", ["run", "a.ts"]);
  await expect.poll(() => provider.requests).toHaveLength(2);
  const { runId } = await run.kill();
  expect(await home.json(["resume", "a.ts", runId])).toEqual(["A", "B"]);
  expect(provider.requests).toHaveLength(3);
  expect(provider.requests[2].body.messages).toEqual(provider.requests[1].body.messages);
});

test("cancelling a run aborts its request, which is not retried", async () => {
  const provider = await anthropicServer({ hold: true });
  const home = project({ "a.ts": modelAgent(`return chidori.prompt("hi");`) }, provider.env);
  const run = home.start("chidori", ["run", "a.ts"]);
  await expect.poll(() => provider.requests).toHaveLength(1);
  await home.json(["cancel", /Run id: (\S+)/.exec(run.stderr)[1], "--json"]);
  await run.done;
  await expect.poll(() => provider.requests).toMatchObject([{ aborted: true }]);
});
