import type { Scope } from "../scope.ts";
import type { Chidori } from "../types/index.ts";
import { actorsApi } from "./actors.ts";
import { basicsApi } from "./basics.ts";
import { createFetch } from "./fetch.ts";
import { mailApi } from "./mail.ts";
import { memoryApi } from "./memory.ts";
import { defineTool, modelsApi } from "./models/index.ts";
import { stateApi } from "./state.ts";

/** One module instance's `chidori` object. No member uses `this`, so a program may take it apart. */
export function createAgentApi(scope: Scope) {
  const fetch = createFetch(scope);
  const chidori: Chidori = {
    ...basicsApi(scope),
    ...modelsApi(scope, () => chidori),
    ...stateApi(scope),
    ...mailApi(scope),
    ...actorsApi(scope),
    ...memoryApi(scope),
    fetch,
  };
  return { chidori, defineTool, fetch };
}
