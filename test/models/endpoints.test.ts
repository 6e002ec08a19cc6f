// Routing is tested as a pure function, since the real hosts must never be dialled.
import { expect, test } from "vitest";
import { chatRequest } from "../../src/effects/models/chat-completions.ts";
import { routeFor } from "../../src/effects/models/endpoints.ts";
import { defaultModel } from "../../src/effects/models/settings.ts";
import { project } from "../support/project.ts";

const where = (model, env) => {
  const route = routeFor(model, env);
  return route && `${route.model} ${route.endpoint.url} ${route.endpoint.key}`;
};

test("a model goes to the first configured provider that accepts it", () => {
  const keys = { ANTHROPIC_API_KEY: "a\n", OPENAI_API_KEY: "o", OPENROUTER_API_KEY: "r" };
  const lite = { ...keys, LITELLM_API_URL: "http://lite/", LITELLM_API_KEY: "l" };
  expect(where("claude-3-opus", lite)).toBe("claude-opus-4-7 https://api.anthropic.com/v1/messages a");
  expect(where("o3-mini", lite)).toBe("o3-mini https://api.openai.com/v1/chat/completions o");
  expect(where("olmo", lite)).toBe("olmo http://lite/chat/completions l");
  expect(where("olmo", { ...lite, OPENAI_BASE_URL: "http://own/v1" })).toBe("olmo http://own/v1/chat/completions o");
  expect(where("olmo", { ...lite, CHIDORI_OPENAI_COMPAT_URL: "http://c" })).toBe(
    "olmo http://c/chat/completions undefined",
  );
  expect(where("claude-opus", { ...lite, ANTHROPIC_API_KEY: "" })).toBe("claude-opus http://lite/chat/completions l");
  expect(where("olmo", keys)).toBe("olmo https://openrouter.ai/api/v1/chat/completions r");
  expect(where("olmo", { ANTHROPIC_API_KEY: "a", OPENAI_API_KEY: "o" })).toBeUndefined();
  expect(() => where("olmo", { LITELLM_API_URL: "localhost:4000" })).toThrow("LITELLM_API_URL must be a URL");
});

test("OpenRouter takes the saved key, and has its own names for models", () => {
  const env = { HOME: project({ ".chidori/credentials.json": '\uFEFF{ "openrouter_api_key": "saved" }\r\n' }).dir };
  const models = ["claude-sonnet", "claude-haiku-4-5-20251001", "claude-opus-4", "gpt-5", "o4-mini", "meta/llama-3-1"];
  expect(models.map((model) => routeFor(model, env).model)).toEqual([
    "anthropic/claude-sonnet-4.6",
    "anthropic/claude-haiku-4.5",
    "anthropic/claude-opus-4",
    "openai/gpt-5",
    "openai/o4-mini",
    "meta/llama-3-1",
  ]);
  expect(routeFor("m", env).endpoint.key).toBe("saved");
  expect(routeFor("m", { ...env, OPENROUTER_API_KEY: "given" }).endpoint.key).toBe("given");
});

test("only OpenAI's own API is sent max_completion_tokens", () => {
  const request = { model: "gpt-5", system: "", tools: [], messages: [], cache: false, maxTokens: 9 };
  const bodyFor = (env) => chatRequest(request, routeFor("gpt-5", { OPENAI_API_KEY: "o", ...env }).endpoint);
  expect(bodyFor({})).toEqual({ model: "gpt-5", messages: [], max_completion_tokens: 9 });
  expect(bodyFor({ OPENAI_BASE_URL: "http://own" })).toEqual({ model: "gpt-5", messages: [], max_tokens: 9 });
});

test("the default model is the flag, then CHIDORI_MODEL, then ANTHROPIC_MODEL", () => {
  const env = { CHIDORI_MODEL: "c", ANTHROPIC_MODEL: "a" };
  const envs = [env, { ...env, CHIDORI_MODEL: "" }, {}];
  expect(defaultModel("f", env)).toBe("f");
  expect(envs.map((each) => defaultModel(undefined, each))).toEqual(["c", "a", "claude-sonnet-4-6"]);
});
