// The host's side of `chidori.template`.
import { posix } from "node:path";
import { ChidoriError, messageOf } from "../../errors.ts";
import { isObject } from "../../protocol/json.ts";
import type { EffectGroup } from "../context.ts";
import type { Effect, EffectHost } from "../effect.ts";
import type { Job } from "./jinja.ts";
import { Renderer } from "./renderer.ts";

const MAX_INCLUDED_FILES = 200;
const JINJA_FILE = /\.(jinja|j2)$/;
/** No policy gates `template`, so it must not be a way to read keys, settings or source. */
const TEXT_FILE = /\.(jinja2?|j2|txt|md|mdx|markdown|html?|xml|tpl|tmpl|template|prompt)$/i;

export function templateEffects(): EffectGroup {
  const renderer = new Renderer();

  const template: Effect = async ({ args }, host) => {
    const { source, vars, options } = isObject(args) ? args : { source: null, vars: null, options: null };
    if (typeof source !== "string" || !isObject(vars ?? {})) {
      throw new ChidoriError("INVALID", "template takes a path or a template's text, and an object of variables.");
    }
    const kind = (isObject(options) && options.source) || (JINJA_FILE.test(source) ? "file" : "inline");
    if (kind !== "file" && kind !== "inline") {
      throw new ChidoriError("INVALID", `The option source of template must be "file" or "inline".`);
    }
    const main = kind === "file" ? await readTemplate(".", source, host) : { text: source };
    if ("problem" in main) return { error: main.problem };

    const directory = kind === "file" ? posix.dirname(source) : ".";
    const job: Job = { name: kind === "file" ? source : "inline", source: main.text, vars: vars ?? {}, files: [] };
    for (;;) {
      const rendering = await renderer.render(job, host.signal);
      if ("text" in rendering) return { value: rendering.text };
      if ("error" in rendering) return rendering;
      if (job.files.length + rendering.needs.length > MAX_INCLUDED_FILES) {
        return { error: `Failed to render template: it includes more than ${MAX_INCLUDED_FILES} files` };
      }
      for (const name of rendering.needs) job.files.push([name, await readTemplate(directory, name, host)]);
    }
  };
  return { effects: { template }, close: async () => renderer.close() };
}

async function readTemplate(directory: string, name: string, host: EffectHost): Promise<Job["files"][number][1]> {
  const path = posix.isAbsolute(name) ? name : posix.join(directory, name);
  try {
    checkPath(path);
    return { text: (await host.pinnedFile(path)).replace(/^\uFEFF/, "").replaceAll("\r\n", "\n") };
  } catch (error) {
    return { problem: `Failed to read template file ${path}: ${messageOf(error)}` };
  }
}

function checkPath(path: string): void {
  if (posix.isAbsolute(path)) throw new Error("the path must be relative to the project root");
  if (path.split("/").some((name) => name.startsWith(".") && name !== ".."))
    throw new Error("hidden files are not templates");
  if (path.startsWith("../") && !JINJA_FILE.test(path))
    throw new Error("above the project root, only .jinja and .j2 files are templates");
  if (!TEXT_FILE.test(path)) throw new Error("it is not a template; give it the extension .jinja");
}
