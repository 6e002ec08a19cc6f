// Files and settings that people write by hand.
import { readFileSync } from "node:fs";
import { ChidoriError, messageOf } from "./errors.ts";
import type { Json } from "./protocol/json.ts";

/** A file's text, without its byte-order mark. */
export function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") {
      throw new ChidoriError("NOT_FOUND", `Cannot read ${path}: there is no such file.`);
    }
    throw new ChidoriError("INVALID", `Cannot read ${path}: ${messageOf(error)}.`);
  }
}

/** `source` names the file or variable that `text` came from. */
export function parseJson(text: string, source: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8 quotes the text around an unexpected token, and settings can hold keys.
    const reason = messageOf(error).replace(/,? ?(\.\.\.)?".*is not valid JSON$/s, "");
    throw new ChidoriError("INVALID", `${source} is not valid JSON${reason && `: ${reason}`}.`);
  }
}

export const readJson = (path: string): Json => parseJson(readText(path), path);
