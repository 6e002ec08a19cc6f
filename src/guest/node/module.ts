import { BUILTINS, builtinNamed } from "./support/names.ts";
import { unsupported, unsupportedMembers } from "./support/unsupported.ts";

export default {
  ...unsupportedMembers("module", "findSourceMap Module register"),
  builtinModules: BUILTINS.filter(builtinNamed),
  isBuiltin: (name: string) => builtinNamed(name) !== undefined,
  // An agent's modules are all bundled before it starts, so there is nothing left to load.
  createRequire: () => unsupported("require() from createRequire"),
};
