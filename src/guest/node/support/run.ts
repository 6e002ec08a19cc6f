import type { ModuleImports } from "../../scope.ts";

declare const __chidori: ModuleImports;

/** Built-in modules are bundled into the agent, so each module instance has its own copy of them. */
export const { scope } = __chidori;
