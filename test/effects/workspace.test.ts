import { hash } from "node:crypto";
import { chmodSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { FAILURE } from "./support.ts";

const RUN = ["run", "agent.ts", "--trusted"];
const HEAD = `const { workspace } = chidori; ${FAILURE}`;

test("files are written, listed, read and deleted, and replay touches none", async () => {
  const body = `
    const written = await workspace.write("./deep/ré sumé.md", "# é\\r\\n");
    await Promise.all(["1", "2", "3"].map((text) => workspace.write("run.sh", text, { language: "shell" })));
    await workspace.write("gone.txt", "x");
    return {
      written,
      deleted: [await workspace.delete("gone.txt", "stale"), await workspace.remove("never/was.txt")],
      read: [await workspace.read("run.sh"), await workspace.read("theirs.py"), await workspace.read(written.path)],
      list: await workspace.list(),
      manifest: await workspace.manifest(),
    };`;
  const app = project({
    "agent.ts": agent(body, HEAD),
    "w/theirs.py": "\uFEFFpass",
    "w/run.sh": "",
    "w/.hidden/a": "",
    "w/.env": "",
  });
  chmodSync(app.path("w/run.sh"), 0o775);
  symlinkSync("theirs.py", app.path("w/link.py"));
  const env = { CHIDORI_WORKSPACE_ROOT: app.path("w") };
  const live = await app.cli(RUN, { env });

  const updatedAt = expect.stringMatching(/^\d{4}-.*Z$/);
  const entry = {
    status: "complete",
    sha256: hash("sha256", "# é\r\n"),
    bytes: 6,
    language: "markdown",
    attempt: null,
    updatedAt,
  };
  const script = { ...entry, sha256: hash("sha256", "3"), bytes: 1, language: "shell" };
  expect(JSON.parse(live.stdout || "null"), live.stderr).toEqual({
    written: { path: "deep/ré sumé.md", ...entry },
    deleted: [null, null],
    read: ["3", "pass", "# é\r\n"],
    list: [
      { path: "deep/ré sumé.md", ...entry },
      { path: "run.sh", ...script },
      { path: "theirs.py", ...entry, sha256: null, bytes: 7, language: "python" },
    ],
    manifest: {
      version: 1,
      manifestVersion: 7,
      activeAttempt: null,
      files: { "deep/ré sumé.md": entry, "run.sh": script },
      deleted: { "gone.txt": { attempt: null, reason: "stale" }, "never/was.txt": { attempt: null, reason: null } },
    },
  });
  expect(statSync(app.path("w/run.sh")).mode & 0o777).toBe(0o775);

  rmSync(app.path("w"), { recursive: true });
  expect((await app.cli(["verify", "agent.ts", live.runId], { env })).stdout).toMatch(/^verified:/);
  expect((await app.cli(["resume", "agent.ts", live.runId, "--trusted"], { env })).stdout).toBe(live.stdout);
  expect(existsSync(app.path("w"))).toBe(false);
});

test("a file edited from outside is listed without the hash of what was written", async () => {
  const app = project({
    "agent.ts": agent(`await workspace.write("a.txt", "one");`, HEAD),
    "list.ts": agent(`return (await workspace.list())[0];`, HEAD),
  });
  await app.json(RUN);
  app.write("a.txt", "three");
  expect(await app.json(["run", "list.ts"])).toMatchObject({ path: "a.txt", sha256: null, bytes: 5 });
});

test("no path leads out of the workspace or into the runtime's own directory", async () => {
  const outside = project({ "private.txt": "private" });
  const paths = {
    "": "is empty",
    ".": "is empty",
    [outside.path("private.txt")]: "is absolute",
    "a/../../private.txt": '".."',
    "door/private.txt": "symlink",
    "door/new/file.txt": "symlink",
    "link.txt": "symlink",
    ".chidori/.gitignore": "belongs to the runtime",
    "sub/.CHIDORI/x": "belongs to the runtime",
    folder: "not a regular file",
  };
  const body = `
    const results = {};
    for (const path of ${JSON.stringify(Object.keys(paths))}) {
      results[path] = await Promise.all([workspace.read(path), workspace.write(path, "x"), workspace.delete(path)].map(failure));
    }
    const inRoot = (root) => chidori.actors.spawn("lister.ts", {}, { intercept: { workspace: root } }).then((actor) => actor.join());
    return { results, roots: await Promise.all([".chidori", "door"].map((root) => failure(inRoot(root)))),
      others: await Promise.all([workspace.read("missing.txt"), workspace.read("image.png"), workspace.write("a", {})].map(failure)) };`;
  const app = project({
    "agent.ts": agent(body, HEAD),
    "lister.ts": agent("return workspace.list();", HEAD),
    "folder/a": "",
    "image.png": Buffer.from([0x89, 0x50]),
  });
  symlinkSync(outside.dir, app.path("door"));
  symlinkSync(outside.path("private.txt"), app.path("link.txt"));
  const { results, roots, others } = await app.json(RUN);
  for (const [path, problem] of Object.entries(paths)) {
    expect(results[path], path).toEqual(Array(3).fill(expect.stringContaining(problem)));
  }
  expect(roots).toEqual([expect.stringContaining(".chidori"), expect.stringContaining("symbolic link")]);
  expect(others).toEqual(
    ["not found: missing.txt", "not UTF-8", "needs text"].map((text) => expect.stringContaining(text)),
  );
  expect([readdirSync(outside.dir), outside.read("private.txt")]).toEqual([["private.txt"], "private"]);
});
