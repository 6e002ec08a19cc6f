/**
 * `Reflect` for a library that copies built-ins by their descriptors. So that heirs can override them, the sandbox
 * turns some methods of the frozen built-ins into accessors. This shows them as methods again.
 */
export const plainReflect: typeof Reflect = Object.defineProperties({} as typeof Reflect, {
  ...Object.getOwnPropertyDescriptors(Reflect),
  getOwnPropertyDescriptor: {
    value(target: object, key: PropertyKey): PropertyDescriptor | undefined {
      const descriptor = Reflect.getOwnPropertyDescriptor(target, key);
      const get = descriptor?.get;
      const isMethod = get && ("originalValue" in get || "value" in get);
      return isMethod ? { value: Reflect.get(target, key), writable: true, configurable: true } : descriptor;
    },
  },
});
