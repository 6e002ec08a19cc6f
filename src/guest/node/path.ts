import path from "path-browserify";
import { unsupportedModule } from "./support/unsupported.ts";

export default Object.assign(path, {
  toNamespacedPath: (name: string) => name,
  win32: Object.defineProperties(unsupportedModule("path.win32"), {
    sep: { value: "\\", enumerable: true },
    delimiter: { value: ";", enumerable: true },
  }),
});
