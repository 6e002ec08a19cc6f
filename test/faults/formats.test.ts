// What earlier builds wrote must open and go on, in whatever directory it is put.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { runsDir } from "../../src/rundir/layout.ts";
import { storeFile } from "../../src/store/location.ts";
import { grpc } from "../daemon/agents.ts";
import { agent, project, REPO } from "../support/project.ts";

const FORMATS = join(REPO, "test/fixtures/formats");
const OUTPUT = { payload: "now", length: 10_000 };

describe.each(readdirSync(FORMATS).filter((name) => /^v\d+$/.test(name)))("the formats of %s", (version) => {
  const [runId] = readdirSync(join(FORMATS, version, "runs"));

  test("a store gives back its agents, mail, memory, dead letters and paused run, with no source file", async () => {
    const p = project({
      [storeFile(".chidori")]: gunzipSync(readFileSync(join(FORMATS, version, "data.mdb.gz"))),
      "recalls.ts": agent(`return chidori.memory.get("seen");`),
    });
    await p.daemon();
    const api = grpc(p);
    expect((await api.start("recalls.ts")).outputJson).toBe('["one","two"]');
    expect(await p.json(["dead-letters", "list", "--json"])).toMatchObject([{ agent: "box", payload: "boom" }]);
    const { children } = await p.json(["tree", "--json"]);
    expect(children.find(({ name }) => name === "desk").children).toMatchObject([
      { name: "box", status: "hibernating" },
    ]);
    await api.send("box", "tidy");
    expect(await api.ask("box", "seen")).toEqual(["one", "two", "unread"]);

    await api.send(runId, "go", "now");
    expect(JSON.parse((await api.ended(runId)).outputJson)).toEqual(OUTPUT);
    expect(await p.json(["agents", "stop", "desk", "--json"])).toMatchObject({ status: "stopped" });
    expect(await p.json(["agents", "status", "box", "--json"])).toMatchObject({ status: "stopped" });
  });

  test("a run directory resumes with no store", async () => {
    const p = project({ "paused.ts": readFileSync(join(FORMATS, "project/paused.ts")) });
    cpSync(join(FORMATS, version, "runs"), runsDir(p.dir), { recursive: true });
    expect((await p.cli(["resume", "paused.ts", runId])).stderr).toMatch(/paused/i);
    await p.json(["signal", runId, "go", "now", "--json"]);
    expect(await p.json(["resume", "paused.ts", runId])).toEqual(OUTPUT);
  });
});
