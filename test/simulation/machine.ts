// A machine with one store, and the processes on it: the real runtime and control service in a simulated world.
import { storeCalls } from "../../src/calls/index.ts";
import { controlOf, createHost, shuttingDown } from "../../src/control/service.ts";
import { ChidoriError } from "../../src/errors.ts";
import { DAEMON } from "../../src/protocol/actor.ts";
import { Objects } from "../../src/store/objects.ts";
import { MEMBERSHIP, Reader } from "../../src/store/reader.ts";
import { Store } from "../../src/store/store.ts";
import { kernelSandbox } from "./kernel.ts";
import { MemoryDisk } from "./memory-disk.ts";

const POLICY = { default: "always_allow", rules: [{ target: "gated", decision: "ask_before" }] };
const CALLS = storeCalls({ mostActors: 1000 });
export const GUEST_ENVIRONMENT = { env: {}, lax: false };

export class Machine {
  disk = new MemoryDisk();
  /** Reads what is durable. */
  store = new Reader(this.disk.tables, new Objects(this.disk.tables.objects));
  /** By socket. */
  processes = new Map();
  /** The wall clock at the start of the timeline. A jump changes it. */
  epochMs = 1_800_000_000_000;
  /** Set while the daemon takes work. */
  daemon;
  /** Each is called once, when the next commit is durable. */
  onCommit = new Set();

  constructor(world, name, isClustered) {
    Object.assign(this, { world, name, isClustered });
    if (isClustered) this.disk.sync([{ table: "meta", key: MEMBERSHIP, value: JSON.stringify({ life: name }) }]);
  }

  /** Starts the daemon, and again whenever it ends. */
  async keepDaemonUp() {
    const { timeline, random } = this.world;
    for (;;) {
      const daemon = new Process(this, DAEMON);
      if (await daemon.attempt(() => daemon.host.runtime.drivers.becomeDaemon().then(() => true))) {
        daemon.host.runtime.recover();
        this.daemon = daemon;
      } else daemon.kill();
      await daemon.ended;
      this.daemon = undefined;
      await timeline.sleep(random.pick([1, 20, 500]));
    }
  }
}

export class Process {
  isAlive = true;
  /** Commits that failed. After one, the calls that were in flight are made again. */
  failures = 0;
  #onEnd = new Set();
  #tx;
  ended = new Promise((resolve) => this.#onEnd.add(resolve));

  constructor(machine, driver = machine.world.random.hex(8)) {
    const { timeline, random, auditor } = machine.world;
    Object.assign(this, { machine, driver, world: machine.world });
    this.clock = {
      now: () => machine.epochMs + Math.floor(timeline.elapsedMs),
      after: (delayMs, action) => timeline.after(delayMs, () => this.isAlive && action()),
    };
    this.sandbox = kernelSandbox(random, (action) => this.clock.after(random.pick([0, 0, 1, 4]), action));
    this.peers = this.#peers(random.hex(8));
    const store = new Store(this.#disk(), this.clock, random.uuid);
    if (machine.isClustered) store.replica = { prepare() {}, ship: () => this.#ship() };
    this.host = createHost({
      store,
      driver,
      clock: this.clock,
      peers: this.peers,
      sandbox: () => this.sandbox,
      effects: { get: () => (call, host) => this.#perform(call.args, host) },
      compiler: undefined,
      calls: CALLS,
      policy: POLICY,
      autoApprove: false,
      log: (_level, text, fields) => auditor.logged(text, fields),
      attends: () => false,
      guestEnvironment: () => GUEST_ENVIRONMENT,
      dir: "/",
      files: undefined,
      defaults: { model: "model" },
    });
    const { runtime } = this.host;
    const complete = runtime.complete.bind(runtime);
    runtime.complete = (tx) => {
      this.#tx = tx;
      complete(tx);
    };
    this.control = controlOf(this.host);
    machine.processes.set(this.peers.socket, this);
  }

  /** Resolves what a request resolves, or undefined if it is refused or the process ends first. */
  attempt(request) {
    return new Promise((resolve) => {
      if (!this.isAlive) return resolve();
      this.#onEnd.add(resolve);
      request(this.control)
        .then(resolve, (error) => resolve(void (error instanceof ChidoriError || this.world.auditor.fail(error.stack))))
        .finally(() => this.#onEnd.delete(resolve));
    });
  }

  kill() {
    if (!this.isAlive) return;
    this.world.say("process ends", this.machine.name, this.driver);
    this.isAlive = false;
    this.sandbox.lose();
    this.machine.processes.delete(this.peers.socket);
    for (const action of this.#onEnd) action();
  }

  async shutDown(graceMs) {
    if (this.isClosing) return;
    this.isClosing = true;
    await this.host.runtime.close(graceMs);
    for (const end of this.host.waiters) end(shuttingDown());
    await this.host.store.close();
    this.clock.after(0, () => this.kill());
  }

  #sleep(...choicesMs) {
    return new Promise((resolve) => this.clock.after(this.world.random.pick(choicesMs), resolve));
  }

  /** A point at which the process may die, and then it never resolves. */
  async #boundary(name) {
    await this.#sleep(0, 0, 1, 3);
    if (this.world.strikes(name)) this.kill();
    if (!this.isAlive) await new Promise(() => {});
  }

  #disk() {
    const { disk } = this.machine;
    const { auditor, strikes } = this.world;
    const commit = async (write) => {
      const unlock = await disk.lock();
      if (!this.isAlive) unlock();
      this.#onEnd.add(unlock);
      try {
        await this.#boundary("crash before a commit");
        const writes = disk.draft(write);
        await this.#boundary("crash before the sync");
        if (strikes("failed write")) throw new Error("EIO");
        disk.sync(writes);
        auditor.committed(this.machine, writes, this.#tx);
        for (const action of this.machine.onCommit) action();
        this.machine.onCommit.clear();
      } catch (error) {
        this.failures++;
        if (!/^EIO$|disk is full/.test(error.message) && !auditor.damaged) auditor.fail(error.stack);
        throw error;
      } finally {
        this.#onEnd.delete(unlock);
        unlock();
      }
      await this.#boundary("crash after the sync");
    };
    return { tables: disk.tables, commit, hasRoom: () => !disk.isFull, refresh() {}, async close() {} };
  }

  async #ship() {
    await this.#sleep(0, 2);
    if (!this.world.strikes("failed write")) return;
    this.failures++;
    throw new ChidoriError("UNAVAILABLE", "Cannot write to the store: its replica is out of reach.");
  }

  #peers(socket) {
    const watched = new Set();
    const ring = async (to, reply, onGone) => {
      await this.#sleep(0, 1);
      const other = this.machine.processes.get(to);
      if (!other) return false;
      other.clock.after(1, () => other.peers.onRing(reply));
      if (!watched.has(to)) other.ended.then(() => this.clock.after(1, () => this.isClosing || onGone?.()));
      watched.add(to);
      return true;
    };
    return { socket, ring, onRing() {}, async close() {} };
  }

  /** The outside world. `name` says which of the host's guards the call goes through. */
  async #perform({ name, args }, host) {
    const { random, auditor } = this.world;
    await host.authorize(name, { lot: args.trace & 1 });
    if (name === "once") await host.atMostOnce();
    if (name === "paid") await host.reserve(async () => ({ tokens: 100, usd: 0.01, model: "model" }));
    if (host.signal.aborted) throw new Error("aborted");
    const tokens = name === "paid" ? random.int(1, 100) : 0;
    auditor.performed(this, host.idempotencyKey, { name, args }, tokens);
    await this.#sleep(0, 2, 10, 80, 700);
    if (name === "flaky" && random.chance(0.5)) throw new Error("outage");
    const usage = tokens ? { model: "model", inputTokens: tokens, outputTokens: 0, costUsd: 0.001 } : undefined;
    return { value: random.int(0, 999), usage };
  }
}
