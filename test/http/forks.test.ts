import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { serve } from "../support/server.ts";

const FILES = {
  "agent.ts": agent(`const child = await chidori.actors.spawn("child.ts", { topic: "owls" });
    await chidori.receive("ready");
    await child.send("note", "unread");
    await child.send("go", await chidori.input("Go?"));
    return (await child.join()).output;`),
  "child.ts": agent(`const draft = await chidori.prompt(input.topic);
    await chidori.actors.send("parent", "ready");
    const { payload } = await chidori.receive("go");
    return [draft, payload, (await chidori.receive("note")).payload];`),
  "other.ts": agent('return chidori.prompt("other");'),
};

test("a replayed session goes on live with its actors, and only with those that its code spawns", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const server = await serve(FILES, provider.env);
  const { id } = await server.session();
  const records = (await server.get(`/sessions/${id}/checkpoint`)).body.call_log;
  const finish = async (session, response) => (await server.post(`/sessions/${session.id}/resume`, { response })).body;

  const fromRecords = await server.session({}, { replay_from: records });
  expect((await finish(fromRecords, "a")).output).toEqual(["owls0", "a", "unread"]);
  const replayed = (await server.post(`/sessions/${id}/replay`)).body;
  expect((await finish(replayed, "b")).output).toEqual(["owls0", "b", "unread"]);

  const edited = [{ ...records[0], args: { source: "other.ts", input: {} } }];
  const refused = await server.session({}, { replay_from: edited });
  expect(refused.error).toContain("Replay divergence");
  expect((await server.app.cli(["trace", refused.id])).stdout).not.toMatch(/^Actors:/m);
  expect(provider.requests).toHaveLength(1);
});

test("branch-resume answers a branch while the server that paused it is up", async () => {
  const server = await serve({
    "agent.ts": agent('return chidori.branch([{ source: "ask.ts" }]);'),
    "ask.ts": agent('return (await chidori.input("Unit?")).toUpperCase();'),
  });
  const { run_id, output } = await server.session();
  const resumed = await server.app.json(["branch-resume", run_id, output[0].branchId, "-v", "kg"]);
  expect(resumed).toMatchObject({ status: "completed", output: "KG" });
});
