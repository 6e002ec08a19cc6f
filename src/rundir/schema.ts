// What a run directory's files must look like before anything is made of them.
import { z } from "zod";
import { isRunName } from "./layout.ts";

const count = z.int().nonnegative();
const amount = z.number().nonnegative();
const time = amount.max(8.64e15);
const address = z.string().regex(/^[0-9a-f]{64}$/);
const moduleRef = z.string().regex(/^(root|cwd):/);
const strings = z.array(z.string());
const replyTo = z.looseObject({ id: z.string().optional(), key: z.string() });

const asked = { id: z.string(), seq: count, since: time };
const question = z.discriminatedUnion("kind", [
  z.looseObject({ ...asked, kind: z.literal("input"), prompt: z.string(), default: z.string().optional() }),
  z.looseObject({ ...asked, kind: z.literal("approval"), target: z.string(), reason: z.string().nullable() }),
  z.looseObject({ ...asked, kind: z.literal("budget"), holder: z.string() }),
]);

const totals = z.object({
  inputTokens: amount,
  outputTokens: amount,
  cacheCreationTokens: amount,
  cacheReadTokens: amount,
  costUsd: amount,
  calls: count,
  unpricedCalls: count,
});

const record = z.looseObject({
  id: z.string().max(300),
  kind: z.enum(["run", "actor", "branch", "supervisor"]),
  root: z.string().refine(isRunName),
  parent: z.string().optional(),
  ordinal: count.max(1e6),
  spawnSeq: count.optional(),
  name: z.string().optional(),
  session: z.object({ profile: z.enum(["untrusted", "supervised"]) }).optional(),
  source: z.string(),
  entry: moduleRef,
  program: address,
  settings: address,
  nextProgram: address.optional(),
  formerPrograms: z
    .array(z.object({ program: address, calls: count, at: time, resumed: z.literal(true).optional() }))
    .optional(),
  status: z.enum(["running", "waiting", "paused", "restarting", "completed", "failed", "stopped"]),
  since: time,
  createdAt: time,
  updatedAt: time,
  error: z.string().optional(),
  waits: z.array(z.looseObject({ seq: count, fn: z.string(), names: strings.optional(), deadline: time.optional() })),
  questions: z.array(question),
  deadline: time.optional(),
  restart: z.looseObject({ mode: z.enum(["never", "clean", "resume"]), maxRestarts: amount, backoffMs: amount }),
  restarts: count,
  epoch: count,
  seen: count,
  calls: count,
  generation: count,
  mailSeq: count,
  mailCount: count,
  mailLimit: count,
  orders: z.array(z.looseObject({ do: z.string() })).optional(),
  watchers: z.array(z.looseObject({ id: z.string() })).optional(),
  owed: z.array(replyTo).optional(),
  usage: z.record(z.string(), totals).optional(),
  borrowers: strings.optional(),
  fork: z.object({ key: z.string(), ids: strings }).optional(),
  budgets: strings.optional(),
  denials: z.object({ count, last: z.string() }).optional(),
});

export const runFile = z.object({
  actors: z.array(
    z.object({
      record,
      length: count,
      mail: z.array(z.looseObject({ seq: count, name: z.string(), replyTo: replyTo.optional() })),
    }),
  ),
});

export const journalLine = z.object({
  actor: count,
  position: count,
  entry: z.unknown(),
  abandoned: z.literal(true).optional(),
});

export const codeLine = z.object({ address, text: z.string() });

export const programObject = z.looseObject({
  root: z.string(),
  cwd: z.string(),
  entry: moduleRef,
  modules: z.record(moduleRef, z.object({ path: z.string(), bundle: address })),
  tools: z.array(moduleRef),
  files: z.record(z.string(), address),
});

export const settingsObject = z.looseObject({
  model: z.string(),
  policies: z.array(z.json()),
  workspaceRoot: z.string(),
  tools: strings.optional(),
});
