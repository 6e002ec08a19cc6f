// The daemon's log: JSON lines on stdout, or readable lines on a terminal.
import pino from "pino";
import type { Secrets } from "../effects/secrets.ts";
import type { Json } from "../protocol/json.ts";

export type Level = "debug" | "info" | "warn" | "error";
export type Log = (level: Level, text: string, fields?: object) => void;

/** While stdout takes nothing (a full disk, say), lines past this much are dropped. */
const MOST_UNWRITTEN_BYTES = 16 * 1024 * 1024;

export async function createLog({ secrets, verbose }: { secrets: Secrets; verbose?: boolean }): Promise<Log> {
  const stdout = pino.destination({ fd: 1, sync: true, maxLength: MOST_UNWRITTEN_BYTES });
  // A log that cannot be written is no reason to stop the agents.
  stdout.on("error", () => {});
  const logger = pino(
    { level: verbose ? "debug" : "info", timestamp: pino.stdTimeFunctions.isoTime },
    process.stdout.isTTY ? await readable(stdout) : stdout,
  );
  return (level, text, fields = {}) => {
    if (!logger.isLevelEnabled(level)) return;
    const plain: Json = JSON.parse(
      JSON.stringify(fields, (_, value) => (value instanceof Error ? value.stack : value)),
    );
    logger[level](secrets.redactJson(plain) as object, "%s", secrets.redact(text));
  };
}

async function readable(destination: pino.DestinationStream) {
  const { build } = await import("pino-pretty");
  return build({ destination, singleLine: true, ignore: "pid,hostname", translateTime: "SYS:HH:MM:ss" });
}
