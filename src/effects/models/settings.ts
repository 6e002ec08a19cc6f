// What the environment says about models. Commands read this at start-up, so it imports nothing heavy.
import { ChidoriError } from "../../errors.ts";
import { isObject, type Json } from "../../protocol/json.ts";
import type { Price } from "../../protocol/settings.ts";
import { parseJson } from "../../text.ts";

export const defaultModel = (flag: string | undefined, env: NodeJS.ProcessEnv): string =>
  flag || env.CHIDORI_MODEL || env.ANTHROPIC_MODEL || "claude-sonnet-4-6";

const PRICE_KEYS = ["input_per_mtok", "output_per_mtok", "cache_read_multiplier", "cache_write_multiplier"];

const isPrice = (price: Json): boolean =>
  isObject(price) &&
  "input_per_mtok" in price &&
  "output_per_mtok" in price &&
  Object.entries(price).every(([key, value]) => PRICE_KEYS.includes(key) && typeof value === "number" && value >= 0);

/** The prices in `CHIDORI_PRICING`, by model prefix. */
export function pricingFrom(env: NodeJS.ProcessEnv): Record<string, Price> | undefined {
  if (!env.CHIDORI_PRICING) return undefined;
  const pricing = parseJson(env.CHIDORI_PRICING, "CHIDORI_PRICING");
  if (!isObject(pricing)) {
    throw new ChidoriError("INVALID", "CHIDORI_PRICING must be a JSON object that maps model prefixes to prices.");
  }
  for (const [prefix, price] of Object.entries(pricing)) {
    if (isPrice(price)) continue;
    throw new ChidoriError(
      "INVALID",
      `In CHIDORI_PRICING, the price of "${prefix}" is invalid.`,
      "Write { input_per_mtok, output_per_mtok, cache_read_multiplier?, cache_write_multiplier? }, each a number of at least 0.",
    );
  }
  return pricing as unknown as Record<string, Price>;
}

/** A variable that holds a whole number. Unset, empty and 0 all give undefined. */
export function countFrom(env: NodeJS.ProcessEnv, variable: string): number | undefined {
  const count = Number(env[variable] ?? 0);
  if (Number.isSafeInteger(count) && count >= 0) return count || undefined;
  throw new ChidoriError("INVALID", `${variable} must be a whole number, not "${env[variable]}".`);
}
