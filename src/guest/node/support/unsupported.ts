/** A function or class that throws when called, as does any member of it. */
export function unsupported(name: string): (...args: unknown[]) => never {
  function refuse(): never {
    throw Object.assign(new Error(`${name} is not supported in an agent.`), { code: "ERR_NOT_SUPPORTED" });
  }
  return withAnyMember(name, refuse);
}

export const unsupportedMembers = (module: string, names: string): Record<string, unknown> =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, unsupported(`${module}.${name}`)]));

/** The members are inherited, because an import copies a module's own properties and keeps its prototype. */
export const unsupportedModule = (name: string): object => Object.create(withAnyMember(name, {}));

/** Names by which other code asks what kind of thing it holds. */
const PROBES = new Set(["then", "toJSON", "__esModule"]);

function withAnyMember<T extends object>(name: string, target: T): T {
  return new Proxy(target, {
    get: (_, key) =>
      key in target || typeof key === "symbol" || PROBES.has(key)
        ? Reflect.get(target, key)
        : unsupported(`${name}.${key}`),
  });
}
