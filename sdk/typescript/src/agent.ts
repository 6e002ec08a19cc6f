// The types for writing an agent. The values exist only inside the runtime, as the module `chidori:agent`.
import type * as Runtime from "../../../src/guest/types/index.ts";

export type * from "../../../src/guest/types/index.ts";

function outsideRuntime(): never {
  throw new Error('This works only inside the Chidori runtime. Import it from "chidori:agent", and use `chidori run`.');
}

export const chidori = new Proxy({}, { get: outsideRuntime }) as Runtime.Chidori;
export const run: typeof Runtime.run = outsideRuntime;
export const defineTool: typeof Runtime.defineTool = outsideRuntime;
