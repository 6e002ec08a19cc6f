import { calcPrice } from "@pydantic/genai-prices";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { tariffFor, upperBound } from "../../src/effects/models/pricing.ts";

const requestTo = (model, more = {}) => ({ model, system: "", tools: [], messages: [], cache: "5m", ...more });
const count = fc.nat(150_000);

test("a cost is the catalogue's own, below and above a model's price tier", async () => {
  const models = fc.constantFrom("claude-sonnet-4-5", "claude-opus-4-7", "gpt-4o", "gemini-2.5-pro");
  const property = fc.asyncProperty(models, count, count, count, count, async (model, input, output, read, write) => {
    const tariff = await tariffFor(requestTo(model), undefined, {});
    const cost = tariff({
      inputTokens: input,
      outputTokens: output,
      cacheReadTokens: read,
      cacheCreationTokens: write,
    });
    const usage = { output_tokens: output, cache_read_tokens: read, cache_write_tokens: write };
    expect(cost).toBeCloseTo(calcPrice({ ...usage, input_tokens: input + read + write }, model).total_price, 9);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("the bound on a call counts bytes, at the price of writing them to the cache, and is unknown with no price", async () => {
  const messages = [{ role: "user", text: "語".repeat(10_000) }];
  const boundOf = async (model) => {
    const request = requestTo(model, { messages, cache: "1h", maxTokens: 1000 });
    return upperBound(request, await tariffFor(request, undefined, {}));
  };
  const { tokens, usd } = await boundOf("claude-sonnet");
  expect(tokens).toBeGreaterThan(31_000);
  expect(usd).toBeCloseTo(((tokens - 1000) * 6 + 1000 * 15) / 1e6, 9);
  expect(await boundOf("mystery")).toEqual({ tokens, usd: undefined });
});
