import { randomUUID } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createResident } from "../../src/actor/birth.ts";
import { storeCalls } from "../../src/calls/index.ts";
import { ChidoriError } from "../../src/errors.ts";
import { Objects } from "../../src/store/objects.ts";
import { Tx } from "../../src/store/tx.ts";
import { MemoryDisk } from "../simulation/memory-disk.ts";

const junk = fc.constantFrom(null, true, -1, 0.5, 1e308, "", "me", "parent", "set", "\0", [], {}, { toString: 1 });
const loose = fc.oneof(junk, fc.array(junk, { maxLength: 2 }));
const some = (keys, more = {}) =>
  fc.record(
    { ...Object.fromEntries(keys.split(" ").map((key) => [key, fc.oneof(loose, fc.constant("me"))])), ...more },
    { requiredKeys: [] },
  );

const options = some("name restart maxRestarts backoffMs poison mailboxLimit model", {
  budget: some("usd tokens"),
  intercept: some("model tools workspace"),
});
const modules = fc.array(some("name source label lifetime restart shutdownMs children"), { maxLength: 2 });
const args = some("to target name names payload timeoutMs source path agent prompt choices action key namespace", {
  options,
  variants: modules,
  spec: some("name strategy intensity backoffMs", { children: modules }),
});

// Any other error would fail the whole commit, which other actors share.
test("a store call takes any arguments or refuses them", async () => {
  const calls = storeCalls({ mostActors: 100 });
  await fc.assert(
    fc.property(args, (given) => {
      const disk = new MemoryDisk();
      disk.draft(() => {
        const tx = new Tx(disk.tables, new Objects(disk.tables.objects), 1000, randomUUID);
        const program = tx.objects.putProgram({ program: { modules: {}, files: {} }, objects: {} });
        const settings = tx.objects.putSettings({ workspaceRoot: "/nowhere" });
        const actor = createResident(tx, { kind: "agent", name: "me", entry: "root:a", program, settings, input: {} });
        for (const [seq, call] of [...calls.values()].entries()) {
          call.modules?.(given);
          call.wait?.(given);
          try {
            call.start(given, { tx, actor, seq, key: `0-${seq}` });
          } catch (error) {
            expect(error).toBeInstanceOf(ChidoriError);
          }
        }
      });
    }),
    { numRuns: 2000, seed: 1 },
  );
});
