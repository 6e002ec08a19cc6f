// An executor process. It reads frames on stdin and writes frames on stdout, and holds nothing that is not on disk.
import { writeSync } from "node:fs";
import { encodeFrame, FrameReader, Kind, type Message } from "../frames.ts";
import type { Limits } from "../limits.ts";
import { Executor } from "./executor.ts";
import { Watchdog } from "./watchdog.ts";

// With no other variable set, the locale is en-US. The zone would be the machine's.
process.env.TZ = "UTC";

const limits = JSON.parse(process.argv[2] ?? "") as Limits;
const watchdog = new Watchdog();
const executor = new Executor(limits, watchdog);

/** An orderly exit would wait for the isolate's threads. */
const exit = (): void => void process.kill(process.pid, "SIGKILL");

/** Blocks while the host is not reading, which bounds what waits here. */
function send(messages: Message[]): void {
  if (messages.length === 0) return;
  const frame = encodeFrame(messages);
  try {
    for (let sent = 0; sent < frame.length; ) sent += writeSync(1, frame, sent);
  } catch {
    exit();
  }
}

let isScheduled = false;

function work(): void {
  send(executor.work());
  send(executor.evict());
  isScheduled = executor.hasWork;
  if (isScheduled) setImmediate(work);
}

const reader = new FrameReader();
process.stdin.on("end", exit).on("error", exit);
process.stdin.on("data", (chunk: Buffer) => {
  for (const message of reader.read(chunk)) executor.receive(message);
  if (executor.hasWork && !isScheduled) work();
});
// Last, so that the thread starts while the host is still getting its first run ready.
watchdog.start(limits);
send([{ kind: Kind.ready, guest: 0, text: "" }]);
