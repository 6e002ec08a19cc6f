// Which provider takes a model, where it is, and what it calls that model.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ChidoriError } from "../../errors.ts";
import { isObject } from "../../protocol/json.ts";
import { readJson } from "../../text.ts";

export interface Endpoint {
  /** As it is spelt in `CHIDORI_<id>_RPM`. */
  id: "ANTHROPIC" | "OPENAI" | "OPENAI_COMPAT" | "OPENROUTER";
  /** For messages. */
  name: string;
  url: URL;
  key: string | undefined;
}

export interface Route {
  endpoint: Endpoint;
  /** The model, by the provider's name for it. */
  model: string;
}

const ALIASES = new Map(
  Object.entries({
    "claude-sonnet-4-6": ["claude-sonnet", "claude-3-sonnet", "claude-3-5-sonnet", "claude-3-7-sonnet"],
    "claude-opus-4-7": ["claude-opus", "claude-3-opus"],
    "claude-haiku-4-5": ["claude-haiku", "claude-3-haiku", "claude-3-5-haiku"],
  }).flatMap(([model, aliases]) => aliases.map((alias) => [alias, model])),
);

export const withoutAlias = (model: string): string => ALIASES.get(model) ?? model;

function openRouterId(model: string): string {
  if (model.includes("/")) return model;
  // OpenRouter writes a version with a dot, and has no release dates.
  const claude = () =>
    withoutAlias(model)
      .replace(/-\d{8}$/, "")
      .replace(/-(\d+)-(\d+)\b/, "-$1.$2");
  if (model.startsWith("claude")) return `anthropic/${claude()}`;
  return /^(gpt|o[134])/.test(model) ? `openai/${model}` : model;
}

/** The first configured provider that accepts `model`. */
export function routeFor(model: string, env: NodeJS.ProcessEnv): Route | undefined {
  const read = (variable: string) => env[variable]?.trim() || undefined;
  const urlIn = (variable: string, path: string, fallback = "") => urlOf(read(variable) ?? fallback, path, variable);

  let key = read("ANTHROPIC_API_KEY");
  if (key && model.startsWith("claude")) {
    const url = urlIn("ANTHROPIC_BASE_URL", "/v1/messages", "https://api.anthropic.com");
    return { endpoint: { id: "ANTHROPIC", name: "Anthropic", url, key }, model: withoutAlias(model) };
  }
  key = read("OPENAI_API_KEY");
  if (key && (read("OPENAI_BASE_URL") || /^(gpt|o\d)/.test(model))) {
    const url = urlIn("OPENAI_BASE_URL", "/chat/completions", "https://api.openai.com/v1");
    return { endpoint: { id: "OPENAI", name: "OpenAI", url, key }, model };
  }
  const compatible = ["CHIDORI_OPENAI_COMPAT_URL", "LITELLM_API_URL"].find(read);
  if (compatible) {
    const url = urlIn(compatible, "/chat/completions");
    // LiteLLM's key goes to LiteLLM alone.
    const isLiteLlm = !read("LITELLM_API_URL") || read("LITELLM_API_URL") === read(compatible);
    key = read("CHIDORI_OPENAI_COMPAT_KEY") ?? (isLiteLlm ? read("LITELLM_API_KEY") : undefined);
    return { endpoint: { id: "OPENAI_COMPAT", name: `The model server at ${url.host}`, url, key }, model };
  }
  key = read("OPENROUTER_API_KEY") ?? savedOpenRouterKey(env);
  if (!key) return undefined;
  const url = new URL("https://openrouter.ai/api/v1/chat/completions");
  return { endpoint: { id: "OPENROUTER", name: "OpenRouter", url, key }, model: openRouterId(model) };
}

export const noProviderFor = (model: string): ChidoriError =>
  new ChidoriError(
    "UNAVAILABLE",
    `No provider found for model '${model}'.`,
    "Set ANTHROPIC_API_KEY (for claude*), OPENAI_API_KEY (for gpt* and o*), CHIDORI_OPENAI_COMPAT_URL or " +
      "OPENROUTER_API_KEY, or run `chidori model-login`. CHIDORI_TEST_LLM_RESPONSE gives a fixed reply with no provider.",
  );

function urlOf(base: string, path: string, variable: string): URL {
  const url = URL.parse(base);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ChidoriError("INVALID", `${variable} must be a URL that starts with http:// or https://.`);
  }
  const prefix = url.pathname.replace(/\/+$/, "");
  url.pathname = prefix.endsWith(path) ? prefix : prefix + path;
  return url;
}

/** Where `chidori model-login` keeps its key. */
export const credentialsPath = (home: string): string => join(home, ".chidori", "credentials.json");

function savedOpenRouterKey(env: NodeJS.ProcessEnv): string | undefined {
  const path = env.HOME && credentialsPath(env.HOME);
  const saved = path && existsSync(path) ? readJson(path) : undefined;
  return isObject(saved) && typeof saved.openrouter_api_key === "string" ? saved.openrouter_api_key : undefined;
}
