import { hashOf } from "../hash.ts";
import { isConflict, type Link, unreachable } from "./link.ts";

const MOST_REMEMBERED = 100_000;

/** A KV key has a small alphabet. */
const keyOf = (address: string): string => hashOf(address);

/**
 * Which life each agent name, session id and namespace was first claimed for. A claim never changes: the address
 * stays with that life's successors, whose store then decides who may use the name. So a takeover rewrites one
 * entry and not one for each agent, and a claim that is retried finds itself.
 */
export class Registry {
  readonly #link: Link;
  readonly #homes = new Map<string, string>();

  constructor(link: Link) {
    this.#link = link;
  }

  async home(address: string): Promise<string | undefined> {
    const link = this.#link;
    const home =
      this.#homes.get(address) ?? (await link.read<string>(link.names, keyOf(address)).catch(rethrow))?.value;
    return home && this.remember(address, home);
  }

  /** Returns the address's home: `life`, unless it had one. */
  async claim(address: string, life: string): Promise<string> {
    const known = this.#homes.get(address);
    if (known) return known;
    try {
      await this.#link.names.create(keyOf(address), JSON.stringify(life));
      return this.remember(address, life);
    } catch (error) {
      const home = isConflict(error) && (await this.home(address));
      return home || rethrow(error);
    }
  }

  /** Where a run was found. Runs are not registered: there are too many, and they are seldom sought from afar. */
  remembered(address: string): string | undefined {
    return this.#homes.get(address);
  }

  remember(address: string, life: string): string {
    if (this.#homes.size >= MOST_REMEMBERED) this.#homes.clear();
    this.#homes.set(address, life);
    return life;
  }

  forget(): void {
    this.#homes.clear();
  }

  /** True for one life only, unless a later tick has fired: ticks that a node missed are not fired again by it. */
  async claimTick(schedule: string, dueAtMs: number, life: string): Promise<boolean> {
    const link = this.#link;
    const key = keyOf(`schedule:${schedule}`);
    try {
      const last = await link.read<{ dueAtMs: number; firedAtMs: number; life: string }>(link.names, key);
      if (last && dueAtMs <= last.value.firedAtMs) return last.value.life === life && last.value.dueAtMs === dueAtMs;
      const text = JSON.stringify({ dueAtMs, firedAtMs: Math.max(dueAtMs, Date.now()), life });
      await (last ? link.names.update(key, text, last.revision) : link.names.create(key, text));
      return true;
    } catch (error) {
      return isConflict(error) ? false : rethrow(error);
    }
  }
}

function rethrow(error: unknown): never {
  throw unreachable(error);
}
