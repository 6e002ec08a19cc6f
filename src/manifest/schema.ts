// The manifest as it is written. Rules that relate one entry to another are in resolve.ts.
import { closest } from "fastest-levenshtein";
import { z } from "zod";
import { DEFAULT_FLAGS, DEFAULT_SHUTDOWN_MS, LIFETIMES, STRATEGIES } from "../../supervisor/spec.ts";
import { cronFault } from "./cron.ts";

const RESERVED_PATHS = ["/health", "/sessions", "/agents", "/recipes", "/metrics", "/_chidori"];

/** A mapping that refuses other keys, and names the known key that is nearest to each. */
function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.looseObject(shape).superRefine(
    (value, context) => {
      for (const key of Object.keys(value).filter((key) => !known.includes(key))) {
        context.addIssue({
          code: "custom",
          path: [key],
          message: `unknown key. Did you mean "${closest(key, known)}"?`,
        });
      }
    },
    // A misspelt key is the usual reason for a missing one, so this runs even when others failed.
    { when: ({ value }) => typeof value === "object" && value !== null && !Array.isArray(value) },
  );
}

/** A key with nothing after it, as when all its entries are commented out, is an empty list. */
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const text = z.string().min(1, "must not be empty.");
const name = z.string().regex(/^[A-Za-z0-9._-]+$/, 'may hold only letters, digits, ".", "_" and "-".');
const count = z.int().nonnegative();

const schedule = text.superRefine((pattern, context) => {
  const fault = cronFault(pattern);
  if (fault)
    context.addIssue(`"${pattern}" is not a cron schedule (${fault}). Give 5 fields, or 6 with seconds first.`);
});

const agent = mapping({
  name,
  agent: text,
  input: z.json().optional(),
  inputs: z.json().optional(),
  model: text.optional(),
  description: z.string().optional(),
  keep_alive: z.boolean().optional(),
  schedule: schedule.optional(),
  restart: z.enum(["never", "clean", "resume"]).default("resume"),
  max_restarts: count.default(3),
  backoff_ms: count.default(2_000),
  poison: z.enum(["dead-letter", "fail"]).default("dead-letter"),
  mailbox_limit: z.int().positive().optional(),
  lifetime: z.enum(LIFETIMES).optional(),
  shutdown_ms: count.default(DEFAULT_SHUTDOWN_MS),
});

const supervisor = mapping({
  name,
  strategy: z.enum(STRATEGIES).default(DEFAULT_FLAGS.strategy),
  intensity: count.default(DEFAULT_FLAGS.intensity),
  period_ms: z.int().positive().default(DEFAULT_FLAGS.periodMs),
  backoff_ms: count.default(DEFAULT_FLAGS.backoffMs),
  max_backoff_ms: count.optional(),
  children: list(name),
});

const route = mapping({
  path: z
    .string()
    .regex(/^\/[^?#]*$/, 'must start with "/" and hold no query.')
    .refine(
      (path) => !RESERVED_PATHS.some((reserved) => `${path}/`.startsWith(`${reserved}/`)),
      `is reserved by the server. Choose a path outside ${RESERVED_PATHS.join(", ")}.`,
    ),
  agent: name,
  signal: text,
});

const secret = mapping({
  env: text,
  hosts: z
    .array(z.string().regex(/^(\*\.)?[^\s*/]+$/, 'must be a host name or "*.suffix", with no scheme or path.'))
    .min(1, "must name at least one host."),
});

export const manifestSchema = mapping({
  name: z.string().optional(),
  agents: list(agent),
  supervisors: list(supervisor),
  routes: list(route),
  secrets: z.record(z.string(), secret).nullish(),
});

export type Written = z.output<typeof manifestSchema>;

/** A rule that is broken, and the place in the manifest that breaks it. */
export interface Violation {
  path: PropertyKey[];
  message: string;
}
