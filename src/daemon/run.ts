import { type Daemon, type DaemonOptions, startDaemon } from "./daemon.ts";

/**
 * Runs a daemon until SIGTERM or Ctrl-C, and reloads its manifest on SIGHUP. A signal that comes while it is starting
 * is acted on once it has started.
 */
export async function runDaemon(options: DaemonOptions, ready: (daemon: Daemon) => void): Promise<void> {
  const told = Promise.withResolvers<NodeJS.Signals>();
  const starting = Promise.withResolvers<Daemon>();
  let interrupts = 0;
  process.on("SIGTERM", told.resolve);
  process.on("SIGINT", (signal) => (++interrupts > 1 ? process.exit(130) : told.resolve(signal)));
  process.on("SIGHUP", () => starting.promise.then((daemon) => daemon.reload()));

  const daemon = await startDaemon(options);
  starting.resolve(daemon);
  // Ctrl-Z in the middle of a commit would block every other writer.
  process.on("SIGTSTP", () => daemon.betweenCommits(() => process.kill(process.pid, "SIGSTOP")));
  ready(daemon);
  daemon.log("info", `Stopping on ${await told.promise}`);
  await daemon.close();
  daemon.log("info", "Stopped");
}
