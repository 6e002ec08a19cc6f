// The host's side of `chidori.workspace`.
import { join } from "node:path";
import { ChidoriError } from "../../errors.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import type { EffectGroup } from "../context.ts";
import type { Effect } from "../effect.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import * as files from "./files.ts";
import { checkRoot, normalisePath } from "./paths.ts";

interface Operation {
  /** What the policy sees. */
  gated: JsonObject;
  perform(root: string): Promise<Json>;
}

export function workspaceEffects(): EffectGroup {
  /** The last call on each file that is in use, so that calls on one file happen in the order they were allowed. */
  const latest = new Map<string, Promise<unknown>>();

  const workspace: Effect = async ({ args }, host) => {
    const request = isObject(args) ? args : {};
    const { gated, perform } = operationFor(request);
    await host.authorize(`workspace:${request.action}`, gated);

    const root = host.settings.workspaceRoot;
    const file = join(root, String(gated.path ?? ""));
    const done = Promise.allSettled([latest.get(file)]).then(async () => {
      await checkRoot(root);
      return perform(root);
    });
    latest.set(file, done);
    try {
      return { value: await done };
    } finally {
      if (latest.get(file) === done) latest.delete(file);
    }
  };
  return { effects: { workspace } };
}

function operationFor(request: JsonObject): Operation {
  const options = isObject(request.options) ? request.options : {};
  switch (request.action) {
    case "list":
      return { gated: options, perform: files.list };
    case "manifest":
      return { gated: {}, perform: files.manifest };
    case "read": {
      const path = normalisePath(request.path);
      return { gated: { path }, perform: (root) => files.read(root, path) };
    }
    case "write": {
      const path = normalisePath(request.path);
      const { content } = request;
      if (typeof content !== "string") {
        throw new ChidoriError("INVALID", `workspace.write needs text for ${path}.`, "Use JSON.stringify for a value.");
      }
      const bytes = Buffer.byteLength(content);
      if (bytes > MAX_CONTENT_BYTES) throw new ChidoriError("TOO_LARGE", overLimit(`the content for ${path}`));
      const language = typeof options.language === "string" ? options.language : undefined;
      return { gated: { path, bytes, options }, perform: (root) => files.write(root, path, content, language) };
    }
    case "delete": {
      const path = normalisePath(request.path);
      const reason = typeof request.reason === "string" ? request.reason : null;
      return { gated: { path, reason }, perform: (root) => files.remove(root, path, reason) };
    }
    default:
      throw new ChidoriError("INVALID", `unknown workspace action ${JSON.stringify(request.action)}`);
  }
}
