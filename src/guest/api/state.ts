import type { Scope } from "../scope.ts";
import type { StateApi, WorkspaceHost } from "../types/state.ts";

export function stateApi(scope: Scope): StateApi {
  const remove: WorkspaceHost["delete"] = (path, reason) => scope.call("workspace", { action: "delete", path, reason });
  return {
    workspace: {
      list: (options) => scope.call("workspace", { action: "list", options }),
      read: (path) => scope.call("workspace", { action: "read", path }),
      write: (path, content, options) => scope.call("workspace", { action: "write", path, content, options }),
      delete: remove,
      remove,
      manifest: () => scope.call("workspace", { action: "manifest" }),
    },
    template: (source, vars = {}, options) => scope.call("template", { source, vars, options }),
  };
}
