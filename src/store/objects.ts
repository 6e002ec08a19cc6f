import { ChidoriError } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { Pinned, Program } from "../protocol/program.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Table } from "./disk.ts";

const MOST_PARSED = 1000;

export const objectsOf = (program: Program): string[] => [
  ...Object.values(program.modules).map((module) => module.bundle),
  ...Object.values(program.files),
];

/** Code and settings, by address. They never change, so what was parsed or hashed once is remembered. */
export class Objects {
  readonly #table: Table;
  readonly #parsed = new Map<string, unknown>();
  readonly #addresses = new WeakMap<object, string>();
  /** Written by a transaction that has not ended, and so not yet to be read from outside it. */
  readonly #uncommitted = new Map<string, string>();

  constructor(table: Table) {
    this.#table = table;
  }

  readonly text = (address: string): string => {
    const text = this.#uncommitted.get(address) ?? this.#table.get([address]);
    if (text !== undefined && hashOf(text) === address) return text;
    const cause = `The stored code or settings ${address} is ${text === undefined ? "missing" : "damaged"}.`;
    throw new ChidoriError("DAMAGED", cause, "Restore the store from a backup.");
  };

  program(address: string): Program {
    return this.#parse(address) as Program;
  }

  settings(address: string): Settings {
    return this.#parse(address) as Settings;
  }

  /** The address that `value` has, or would have. */
  addressOf(value: Program | Settings): string {
    const address = this.#addresses.get(value) ?? hashOf(JSON.stringify(value));
    this.#addresses.set(value, address);
    return address;
  }

  holds(program: Program): boolean {
    return this.#table.has([this.addressOf(program)]);
  }

  /** Only inside a transaction, like the two below. */
  putSettings(settings: Settings): string {
    const address = this.addressOf(settings);
    if (!this.#table.has([address])) this.#put(address, JSON.stringify(settings));
    return address;
  }

  putProgram({ program, objects }: Pinned): string {
    const address = this.addressOf(program);
    if (this.#table.has([address])) return address;
    const missing = objectsOf(program).find((needed) => !(needed in objects) && !this.#table.has([needed]));
    if (missing) throw new ChidoriError("INVALID", `The code lacks its object ${missing}.`, "Send all of it.");
    this.putAll(objects);
    this.#put(address, JSON.stringify(program));
    return address;
  }

  putAll(objects: Record<string, string>): void {
    const entries = Object.entries(objects);
    const forged = entries.find(([address, text]) => hashOf(text) !== address);
    if (forged) throw new ChidoriError("INVALID", `The object ${forged[0]} does not match its address.`);
    for (const [address, text] of entries) if (!this.#table.has([address])) this.#put(address, text);
  }

  transactionEnded(): void {
    this.#uncommitted.clear();
  }

  #put(address: string, text: string): void {
    this.#table.put([address], text);
    this.#uncommitted.set(address, text);
  }

  #parse(address: string): unknown {
    if (!this.#parsed.has(address)) {
      if (this.#parsed.size >= MOST_PARSED) this.#parsed.clear();
      this.#parsed.set(address, JSON.parse(this.text(address)));
    }
    return this.#parsed.get(address);
  }
}
