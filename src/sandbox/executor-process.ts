import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { packagePath } from "../paths.ts";
import type { ObjectReader } from "../protocol/program.ts";
import { encodeFrame, type Fault, FrameReader, Kind, type Message } from "./frames.ts";
import type { Limits } from "./limits.ts";

/** Code is never dropped from an executor, so one that has been sent this much makes way for a new one. */
const MAX_CODE_CHARS = 256 * 2 ** 20;
const KEPT_STDERR_CHARS = 8192;
const NOTICE = /^watchdog (\d+) (busy|time|memory)$/gm;
const OUT_OF_MEMORY = /is_heap_oom|out of memory|invalid (?:size|array length|table size)/i;

export interface Loss {
  /** What the guest did, if it is known to have caused this. */
  fault?: Fault;
  /** The executor died for no known reason while the guest had an activation there. */
  unexplained?: boolean;
  /** The executor did not start, and said this. */
  startError?: string;
}

/** A guest, as its executor knows it. */
export interface Tenant {
  reported(text: string): void;
  lost(loss: Loss): void;
}

/** One child process, from its start to its death. */
export class ExecutorProcess {
  readonly exited: Promise<void>;
  /** It has started, and may have died since. */
  ready = false;
  dead = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #tenants = new Map<number, Tenant>();
  /** The guests with an activation here. */
  readonly #active = new Set<number>();
  readonly #sentBundles = new Set<string>();
  #sentChars = 0;
  #outbox: Message[] = [];
  #stderr = "";
  #stopped = false;
  #holdsHost = true;

  constructor(limits: Limits) {
    const args = ["--no-node-snapshot", packagePath("dist", "executor.cjs"), JSON.stringify(limits)];
    // In a session of its own, it gets no signal from the terminal. It ends when its input does.
    this.#child = spawn(process.execPath, args, { env: {}, cwd: "/", detached: true, windowsHide: true });
    this.exited = new Promise((resolve) => {
      const gone = (): void => {
        this.#died();
        resolve();
      };
      this.#child.once("close", gone).on("error", (error) => {
        this.#stderr += error.message;
        gone();
      });
    });
    const reader = new FrameReader();
    // The streams are missing if the system had no descriptors for them.
    (this.#child.stdin as Socket | undefined)?.on("error", () => {}).unref();
    this.#child.stderr?.on("data", (chunk) => {
      this.#stderr = (this.#stderr + chunk).slice(-KEPT_STDERR_CHARS);
    });
    this.#child.stdout?.on("data", (chunk) => {
      try {
        for (const message of reader.read(chunk)) this.#receive(message);
      } catch {
        this.#child.stdout.destroy();
        this.#child.kill("SIGKILL");
      }
      this.#holdHost();
    });
    this.#holdHost();
  }

  get pid(): number | undefined {
    return this.dead ? undefined : this.#child.pid;
  }

  get guests(): number {
    return this.#tenants.size;
  }

  get load(): number {
    return this.#active.size;
  }

  /** Some turn here has been slow. */
  get wasBusy(): boolean {
    return this.#stderr.includes(" busy\n");
  }

  /** Sends the bundles that it does not have yet. */
  supply(addresses: readonly string[], objects: ObjectReader): void {
    for (const address of addresses) {
      if (this.#sentBundles.has(address)) continue;
      const text = address + objects(address);
      this.#send({ kind: Kind.bundle, guest: 0, text });
      this.#sentBundles.add(address);
      this.#sentChars += text.length;
    }
  }

  open(guest: number, opening: string, tenant: Tenant): void {
    this.#tenants.set(guest, tenant);
    this.#send({ kind: Kind.open, guest, text: opening });
  }

  activate(guest: number, activation: string): void {
    this.#active.add(guest);
    this.#send({ kind: Kind.activate, guest, text: activation });
    this.#holdHost();
  }

  /** Forgets a guest. The executor has dropped one that is `done` by itself. */
  release(guest: number, done: boolean): void {
    if (!this.#tenants.delete(guest)) return;
    this.#active.delete(guest);
    if (!done) this.#send({ kind: Kind.close, guest, text: "" });
    this.#holdHost();
  }

  /** Ends it, at no guest's fault. */
  stop(): Promise<void> {
    this.#stopped = true;
    this.#holdHost();
    this.#child.kill("SIGKILL");
    return this.exited;
  }

  #send(message: Message): void {
    if (this.#outbox.push(message) > 1) return;
    setImmediate(() => {
      const frame = encodeFrame(this.#outbox);
      this.#outbox = [];
      this.#child.stdin?.write(frame);
    });
  }

  #receive({ kind, guest, text }: Message): void {
    const tenant = this.#tenants.get(guest);
    if (kind === Kind.ready) {
      this.ready = true;
    } else if (kind === Kind.report) {
      if (this.#active.delete(guest)) tenant?.reported(text);
      if (this.#sentChars > MAX_CODE_CHARS && this.#sentBundles.size > 1) void this.stop();
    } else if (kind === Kind.lost) {
      this.release(guest, true);
      tenant?.lost(text === "time" || text === "memory" || text === "patch" ? { fault: text } : {});
    }
  }

  /** An idle executor does not keep the host's process alive. */
  #holdHost(): void {
    const holds = this.#active.size > 0 || this.#stopped;
    if (holds === this.#holdsHost) return;
    this.#holdsHost = holds;
    for (const handle of [this.#child, this.#child.stdout as Socket, this.#child.stderr as Socket]) {
      if (holds) handle?.ref();
      else handle?.unref();
    }
  }

  #died(): void {
    if (this.dead) return;
    this.dead = true;
    const [, named, notice] = [...this.#stderr.matchAll(NOTICE)].at(-1) ?? [];
    const culprit = this.#active.has(Number(named)) ? Number(named) : undefined;
    const cause = OUT_OF_MEMORY.test(this.#stderr) ? "memory" : "killed";
    const lossOf = (guest: number): Loss => {
      if (this.#stopped || !this.#active.has(guest)) return {};
      if (!this.ready) return { startError: /^\w*Error\b.*/m.exec(this.#stderr)?.[0] ?? this.#stderr.trim() };
      if (guest === culprit) return { fault: notice === "busy" ? cause : (notice as Fault) };
      if (culprit !== undefined) return {};
      return this.#active.size === 1 && cause === "memory" ? { fault: cause } : { unexplained: true };
    };
    const tenants = [...this.#tenants];
    this.#tenants.clear();
    for (const [guest, tenant] of tenants) tenant.lost(lossOf(guest));
    this.#active.clear();
  }
}
