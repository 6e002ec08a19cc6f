import { readFileSync } from "node:fs";
import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, onTestFinished, test } from "vitest";
import { openBackend } from "../../src/mirror/backend.ts";
import { REPO } from "../support/project.ts";
import { keepsFiles, restoresAPausedRun } from "./scenarios.ts";

const read = (name) => readFileSync(join(REPO, "deploy/durable-object", name), "utf8");

/** The worker as its wrangler.json describes it, on loopback. */
async function worker(bindings = { TOKEN: "right" }) {
  const { main, compatibility_date, durable_objects, migrations } = JSON.parse(read("wrangler.json"));
  const [{ name, class_name }] = durable_objects.bindings;
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      port: 0,
      // Otherwise it asks Cloudflare for sample request data.
      cf: false,
      telemetry: { enabled: false },
      modules: true,
      script: read(main),
      compatibilityDate: compatibility_date,
      durableObjects: {
        [name]: { className: class_name, useSQLite: migrations[0].new_sqlite_classes.includes(class_name) },
      },
      bindings,
    }),
  );
  onTestFinished(() => miniflare.dispose());
  return { CHIDORI_RUN_STORE: String(await miniflare.ready), CHIDORI_RUN_STORE_TOKEN: "right" };
}

test("a Durable Object mirror keeps files, for those who have its token", async () => {
  const env = await worker();
  await keepsFiles(env);
  const stranger = await openBackend({ ...env, CHIDORI_RUN_STORE_TOKEN: "wrong" }, ".");
  await expect(stranger.get("many", "file-1.gz")).rejects.toThrow("401 (wrong token; check CHIDORI_RUN_STORE_TOKEN)");
  const unset = await openBackend({ ...(await worker({})), CHIDORI_RUN_STORE_TOKEN: "undefined" }, ".");
  await expect(unset.folders()).rejects.toThrow("the worker has no token");
});

test("an empty directory takes a paused run over from a Durable Object", async () =>
  restoresAPausedRun(await worker()));
