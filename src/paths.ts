import { join } from "node:path";

/** A path in the installed package. `src/` and `dist/` are equally deep, so this holds in both. */
export const packagePath = (...parts: string[]): string => join(import.meta.dirname, "..", ...parts);
