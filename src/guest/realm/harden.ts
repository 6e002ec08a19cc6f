// Freezing, so that what runs share cannot carry anything from one to another.
import { current } from "./current.ts";

const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf } = Object;

const hardened = new WeakSet<object>();

/** Freezes everything that can be reached from `root`. */
export function harden<T>(root: T): T {
  const found = new Set<object>();
  const visit = (value: unknown): void => {
    const isObject = typeof value === "function" || (typeof value === "object" && value !== null);
    if (isObject && value !== globalThis && !hardened.has(value)) found.add(value);
  };
  visit(root);
  for (const object of found) {
    visit(getPrototypeOf(object));
    // Typed arrays cannot be frozen, and matching writes to a regular expression. Only private tables are such.
    if (ArrayBuffer.isView(object) || object instanceof RegExp) continue;
    freeze(object);
    for (const key of Reflect.ownKeys(object)) {
      const { value, get, set } = getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      visit(value);
      visit(get);
      visit(set);
    }
  }
  // Only now, since a program can cause a stack overflow half way.
  for (const object of found) hardened.add(object);
  return root;
}

/** Sends the run to be replayed with built-ins of its own, even if it catches this. */
export function refusePatch(key: PropertyKey): never {
  if (current) current.misfit ??= "patch";
  throw new TypeError(`Cannot assign to read only property '${String(key)}' of a built-in`);
}

export function defineValue(object: object, key: PropertyKey, value: unknown): void {
  defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** A frozen property forbids assignment on every heir too, as in `error.name = "x"`. An accessor can allow that. */
function allowOverride(owner: object, key: PropertyKey): void {
  const { value, writable, configurable } = getOwnPropertyDescriptor(owner, key) ?? {};
  if (!writable || !configurable) return;
  const get = () => value;
  defineProperty(owner, key, {
    // `harden` finds the value here, and so do packages such as get-intrinsic, which know this name from SES.
    get: Object.assign(get, { originalValue: value }),
    set(this: object, replacement: unknown) {
      if (this === owner) refusePatch(key);
      defineValue(this, key, replacement);
    },
  });
}

/** Intrinsics that no global leads to. */
function hiddenIntrinsics(): unknown[] {
  const samples = [
    function* () {},
    async () => {},
    async function* () {},
    [].values(),
    [].values().drop(0),
    ""[Symbol.iterator](),
    "".matchAll(/(?:)/g),
    new Map().keys(),
    new Set().keys(),
    Iterator.from({ next: () => ({ done: true, value: undefined }) }),
  ];
  // An error's own `stack` accessors are the same two functions for all errors.
  return [samples.map(getPrototypeOf), getOwnPropertyDescriptor(new Error(), "stack")];
}

/**
 * Freezes the built-ins. Only properties that programs commonly override become accessors, as V8 is slower with
 * those; assigning another on an heir fails, and the run moves to built-ins of its own.
 */
export function hardenIntrinsics(globals: Record<string, unknown>): void {
  const TypedArray = getPrototypeOf(Uint8Array);
  const errors = Object.values(globals).filter((value) => value === Error || getPrototypeOf(value ?? {}) === Error);
  const prototypes = [Object, Function, TypedArray, ...errors].map((type) => type.prototype as object);
  for (const prototype of prototypes) {
    for (const key of Object.getOwnPropertyNames(prototype)) {
      if (key !== "call" && key !== "apply") allowOverride(prototype, key);
    }
  }
  for (const key of ["from", "of"]) allowOverride(TypedArray, key);
  for (const { prototype } of [Array, Date, RegExp]) allowOverride(prototype, "toString");
  allowOverride(Date.prototype, "toJSON");
  harden([globals, hiddenIntrinsics()]);
}
