// Tells from a bundle's text whether it changes a built-in. A false match only costs it a context of its own.

const BUILTINS = `Object Function Array String Number Boolean Symbol BigInt Date RegExp Promise Map Set WeakMap WeakSet
  WeakRef Error TypeError RangeError SyntaxError AggregateError Math JSON Reflect Intl Iterator ArrayBuffer DataView
  Uint8Array Buffer URL URLSearchParams TextEncoder TextDecoder AbortController AbortSignal Event EventTarget Headers
  Request Response`
  .split(/\s+/)
  .join("|");

const BUILTIN = String.raw`(?:globalThis\.)?(?:${BUILTINS})(?:\.prototype)?`;
const MEMBER = String.raw`(?:\.[\w$]+|\[[^\]\n]{1,80}\])`;
const ALIAS = new RegExp(String.raw`\b(?:var|let|const) ([\w$]+) = (?:${BUILTINS})\.prototype[;,]`, "g");

/** core-js and reflect-metadata reach the built-ins by computed names. */
const POLYFILLS = /"https:\/\/github\.com\/zloirock\/core-js"|\("defineMetadata", /;

function changes(target: string): RegExp {
  const assigns = String.raw`(?<![\w$.])${target}${MEMBER} (?:\?\?|\|\||&&)?= `;
  const defines = String.raw`\b(?:defineProperty|defineProperties|assign|setPrototypeOf|Reflect\.set)\(\s*${target},`;
  const deletes = String.raw`\bdelete ${target}${MEMBER}`;
  return new RegExp(`${assigns}|${defines}|${deletes}`);
}

export function patchesBuiltins(code: string): boolean {
  const aliases = new Set([...code.matchAll(ALIAS)].map(([, name = ""]) => RegExp.escape(name)));
  return POLYFILLS.test(code) || changes(`(?:${[BUILTIN, ...aliases].join("|")})`).test(code);
}
