import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { expectRefusal, record } from "./support.ts";

const COLLECTOR = agent(`const replies = [];
  for (;;) {
    const { name, payload } = await chidori.receive(["item", "done"]);
    if (name === "done") return replies;
    replies.push(await chidori.prompt(payload));
    await chidori.actors.send("parent", "ack", replies);
  }`);

test("a fork has the actors, journals and unread mail of its point", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const home = project(
    {
      "agent.ts": agent(`const child = await chidori.actors.spawn("collector.ts", {}, { name: "collector" });
        await child.send("item", "a");
        await chidori.receive("ack");
        await chidori.actors.send("collector", "item", "b");
        await child.send("done");
        const { output } = await child.join();
        const again = await child.join();
        return [output, again.status, (await chidori.pollSignal("ack")).payload, await chidori.pollSignal("ack")];`),
      "collector.ts": COLLECTOR,
    },
    provider.env,
  );
  const { runId, output } = await record(home);
  const result = (...replies) => [replies, "completed", replies, null];
  expect(output).toEqual(result("a0", "b1"));
  const forkAt = (seq) => home.cli(["resume", runId, "--until-seq", String(seq)]);
  expect(JSON.parse((await forkAt(2)).stdout)).toEqual(result("a2", "b3"));
  const fork = await forkAt(3);
  expect(JSON.parse(fork.stdout)).toEqual(result("a0", "b4"));
  expect(fork.stderr.match(/prompt #\d+ started/g)).toHaveLength(1);
  expect((await home.cli(["verify", "agent.ts", fork.runId])).stdout).toMatch(/^verified:/);
  expect(JSON.parse((await forkAt(6)).stdout)).toEqual(output);
});

test("a fork has its supervisor trees, and hands out the pids that follow", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const home = project(
    {
      "agent.ts":
        agent(`await chidori.actors.supervise({ children: [{ name: "c", source: "collector.ts", restart: "clean" }] });
        await chidori.actors.send("c", "item", "a");
        await chidori.receive("ack");
        await chidori.actors.send("c", "item", "b");
        return [(await chidori.receive("ack")).payload, (await chidori.actors.spawn("collector.ts")).pid];`),
      "collector.ts": COLLECTOR,
    },
    provider.env,
  );
  const { runId } = await record(home);
  expect(await home.json(["resume", runId, "--until-seq", "3"])).toEqual([["a0", "b2"], "actor-3"]);
});

test("a fork keeps the run's workspace, and is refused where an actor's past is gone", async () => {
  const home = project({
    "agent.ts": agent(`await (await chidori.actors.spawn("child.ts")).join();
      return chidori.workspace.read("note.txt");`),
    "child.ts": agent("return input.again ? 1 : chidori.continueAsNew({ again: true });"),
    "space/note.txt": "here",
  });
  const { runId } = await record(home, [], { env: { CHIDORI_WORKSPACE_ROOT: "space" } });
  expectRefusal(await home.cli(["resume", runId, "--until-seq", "1"]), 1, /actor-1 .*started afresh/);
  expect(await home.json(["resume", runId, "--until-seq", "2"])).toBe("here");
});

test("a fork hears once that an actor is down, whether before its point or after", async () => {
  const home = project({
    "agent.ts": agent(`const child = await chidori.actors.spawn("child.ts");
      await chidori.actors.monitor(child);
      await child.send("end");
      const { payload } = await chidori.receive("__chidori.down__");
      return [payload.status, (await child.join()).output, await chidori.pollSignal("__chidori.down__")];`),
    "child.ts": agent('return (await chidori.receive("end")).name;'),
  });
  const { runId } = await record(home);
  for (const seq of ["2", "4"]) {
    expect(await home.json(["resume", runId, "--until-seq", seq])).toEqual(["completed", "end", null]);
  }
});

test("a fork has the run's budget limit, which can be raised with no daemon", async () => {
  const home = project({ "agent.ts": agent('return chidori.prompt("a");') }, { CHIDORI_TEST_LLM_RESPONSE: "done" });
  const { runId } = await record(home, ["--budget-tokens", "100"]);
  const fork = await home.cli(["resume", runId, "--until-seq", "0"]);
  expect(fork.stderr).toContain("budget is used up");
  expect(await home.json(["budget", fork.runId, "--tokens", "9000", "--json"])).toMatchObject({ limitTokens: 9000 });
  expect(await home.json(["resume", fork.runId])).toBe("done");
});
