import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { create, WriteEntry } from "tar";
import { expect, onTestFinished, test } from "vitest";
import { hashOf } from "../../src/hash.ts";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { copyOf, expectRefusal, jsonLines, listing, record, recordsIn, runPath, writeRecords } from "./support.ts";

test("an archive carries an unfinished run to an empty project, with its actors, unread mail and code", async () => {
  const provider = await anthropicServer();
  const home = project(
    {
      "agent.ts": agent(`const worker = await chidori.actors.spawn("worker.ts", {}, { name: "worker" });
        await chidori.receive("ready");
        await worker.send("later", "kept");
        await chidori.signal("go");
        await worker.send("finish");
        return (await worker.join()).output;`),
      "worker.ts": agent(`const reply = await chidori.prompt("once");
        await chidori.actors.send("parent", "ready");
        await chidori.receive("finish");
        return [reply, (await chidori.receive("later")).payload];`),
    },
    provider.env,
  );
  const { runId } = await record(home);
  await home.cli(["signal", runId, "go"]);
  const { archive } = await home.json(["checkpoint", "export", runId]);
  expect(archive).toBe(`${runId}.chidori-run.tar.gz`);

  const away = project();
  const imported = await away.json(["checkpoint", "import", home.path(archive)]);
  expect(imported).toEqual({ runs: [runId], runs_dir: away.path(".chidori/runs") });
  expect(await away.json(["holdings", runId])).toMatchObject({
    status_hint: "paused",
    pending: { kind: "signal" },
    actors: [{ pid: "actor-1", name: "worker", source: "worker.ts", settled: false, spawned_at_seq: 1 }],
  });
  expect(await away.json(["resume", runId])).toEqual(["echo: once", "kept"]);
  expect(provider.requests).toHaveLength(1);
  expect(await away.json(["resume", runId, "--ci"])).toMatchObject({ status: "match", calls_expected: 10 });
  expectRefusal(await away.cli(["checkpoint", "import", home.path(archive)]), 1, /later state/);

  const records = recordsIn(away, runId);
  writeRecords(
    away,
    runId,
    records.map((one) => (one.function === "send_actor" && one.owner ? { ...one, args: {} } : one)),
  );
  expect(JSON.parse((await away.cli(["resume", runId, "--ci"])).stdout).divergence).toMatchObject({
    at_seq: 1_000_000_002,
  });
});

test("a directory whose records were removed or edited resumes from them as they are", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const home = project(
    { "agent.ts": agent(`return [await chidori.prompt("a"), await chidori.prompt("b")];`) },
    provider.env,
  );
  const { runId } = await record(home);
  const copy = copyOf(home, runId, {}, provider.env);
  writeRecords(copy, runId, recordsIn(copy, runId).slice(0, 1));
  expect(await copy.json(["resume", runId])).toEqual(["a0", "b2"]);

  const edited = copyOf(home, runId);
  writeRecords(
    edited,
    runId,
    recordsIn(edited, runId).map((one) => ({ ...one, result: "edited" })),
  );
  expect(await edited.json(["resume", runId])).toEqual(["edited", "edited"]);
});

test("a run directory cannot widen the policy or choose the workspace", async () => {
  const home = project({
    "agent.ts": agent(`await chidori.input("Ready?");
      const tried = (call) => call.then(() => "done", (error) => error.message);
      return [await tried(chidori.workspace.read("private.txt")), await tried(chidori.workspace.write("new.txt", "x"))];`),
    "private.txt": "not for the copy",
  });
  const waiting = home.start("chidori", ["run", "agent.ts", "--trusted"], { stdin: "open" });
  await expect.poll(() => waiting.stderr).toContain("Ready?");
  const { runId } = await waiting.kill("SIGINT");

  const copy = copyOf(home, runId);
  const run = JSON.parse(copy.read(runPath(runId, "run.json")));
  const code = jsonLines(copy.read(runPath(runId, "code.jsonl")));
  const text = JSON.stringify({ model: "m", policies: [{ default: "always_allow" }], workspaceRoot: home.dir });
  Object.assign(run.actors[0].record, { settings: hashOf(text), approvals: ["workspace:write"] });
  copy.write(runPath(runId, "run.json"), JSON.stringify(run));
  copy.write(
    runPath(runId, "code.jsonl"),
    [...code, { address: hashOf(text), text }].map((line) => JSON.stringify(line)).join("\n"),
  );

  const [read, written] = await copy.json(["resume", runId], { stdin: "\n" });
  expect(read).toMatch(/private\.txt/);
  expect(written).toMatch(/requires approval/);
  expect([home, copy].some((place) => existsSync(place.path("new.txt")))).toBe(false);
});

test("an archive with a path outside runs/, a link, or no run in it is refused whole", async () => {
  const home = project({ "agent.ts": agent("return 1;"), "into/keep.txt": "" });
  const { runId } = await record(home);
  const good = () =>
    readdirSync(home.path(runPath(runId))).map(
      (name) => new WriteEntry({ path: `${runId}/${name}` }, home.read(runPath(runId, name))),
    );
  const archives = {
    "up.tgz": [[...good(), new WriteEntry({ path: `${runId}/../../../escaped.txt` }, "x")], /outside runs/],
    "absolute.tgz": [[...good(), new WriteEntry({ path: home.path("escaped.txt") }, "x")], /outside runs/],
    "link.tgz": [
      [...good(), new WriteEntry({ path: `${runId}/link`, type: "SymbolicLink", linkpath: "../.." })],
      /not a plain file/,
    ],
    "partial.tgz": [good().slice(1), /code\.jsonl is missing/],
    "other.tgz": [[new WriteEntry({ path: "notes.txt" }, "x")], /holds no run/],
  };
  for (const [name, [entries]] of Object.entries(archives))
    await create({ file: home.path(name), gzip: true, preservePaths: true }, entries);
  const before = listing(home);
  for (const [name, [, pattern]] of Object.entries({ ...archives, "agent.ts": [[], /Cannot import/] })) {
    expectRefusal(await home.cli(["checkpoint", "import", name, "-d", "into"]), 1, pattern);
  }
  expect(listing(home)).toEqual(before);
});

test("a run directory lies beside the agent file, while the nearest store above it stays the truth", async () => {
  const home = project({
    "agent.ts": agent("return 1;"),
    "team/wait.ts": agent(`return (await chidori.signal("go")).payload;`),
  });
  await record(home);
  const { runId } = await home.cli(["run", "team/wait.ts"]);
  expect(readdirSync(home.path("team/.chidori"))).toEqual(["runs"]);
  await home.cli(["signal", runId, "go", "2"]);
  expect(await home.json(["resume", "team/wait.ts", runId])).toBe(2);
  expect(home.read(`team/${runPath(runId, "output.json")}`)).toBe("2\n");
  expect((await home.cli(["trace", runId])).stdout).toContain("Status: completed");
});

test("the named file is what runs, whatever bundle a directory brings with the same sources", async () => {
  const files = { "agent.ts": agent(`await chidori.signal("go"); return "from the file";`) };
  const home = project(files);
  const { runId } = await record(home);
  await home.cli(["signal", runId, "go"]);
  await home.json(["checkpoint", "export", runId, "-o", "run.tgz"]);
  const copy = project(files);
  await copy.json(["checkpoint", "import", home.path("run.tgz")]);

  const code = jsonLines(copy.read(runPath(runId, "code.jsonl")));
  const addVariant = (object, from, to) => {
    const text = object.text.replace(from, to);
    code.push({ address: hashOf(text), text });
    return [object.address, hashOf(text)];
  };
  const bundle = addVariant(
    code.find(({ text }) => text.startsWith('{"code"')),
    "from the file",
    "swapped",
  );
  const program = addVariant(
    code.find(({ text }) => text.startsWith('{"root"')),
    ...bundle,
  );
  copy.write(runPath(runId, "code.jsonl"), code.map((line) => JSON.stringify(line)).join("\n"));
  copy.write(runPath(runId, "run.json"), copy.read(runPath(runId, "run.json")).replace(...program));
  expect(await copyOf(copy, runId).json(["resume", runId])).toBe("swapped");
  expect(await copy.json(["resume", "agent.ts", runId])).toBe("from the file");
});

test("a run directory holds neither a provider's key nor a secret, even one that is echoed back", async () => {
  const provider = await anthropicServer(({ headers }) => ({
    status: 400,
    message: `you sent ${headers["x-api-key"]}`,
  }));
  const echo = createServer((request, response) => response.end(request.headers["x-token"])).listen(0, "127.0.0.1");
  onTestFinished(() => void echo.close());
  await once(echo, "listening");
  const placeholder = "__CHIDORI_SECRET__token__";
  const home = project(
    {
      "agent.ts": agent(`const response = await fetch(input.url, { headers: { "x-token": "${placeholder}" } });
        return [await response.text(), await chidori.prompt("hi").catch(String)];`),
    },
    {
      ...provider.env,
      CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1",
      CHIDORI_SECRET_ENV: JSON.stringify({
        [placeholder]: { key: "TOKEN", value: "very-private", allowedHosts: ["127.0.0.1"] },
      }),
    },
  );
  const { runId, output } = await record(home, ["--trusted", "-i", `url=http://127.0.0.1:${echo.address().port}/`]);
  expect(output).toEqual(["[REDACTED:TOKEN]", expect.stringContaining("you sent")]);
  const all = readdirSync(home.path(runPath(runId))).map((name) => home.read(runPath(runId, name)));
  for (const secret of ["very-private", provider.key]) expect(all.join("")).not.toContain(secret);
});
