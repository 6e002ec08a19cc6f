// Tells from a bundle's text whether it changes a built-in. A false match only costs it a context of its own,
// and a miss a replay, when the sandbox sees the change fail.

const BUILTINS = `Object Function Array String Number Boolean Symbol BigInt Date RegExp Promise Map Set WeakMap WeakSet
  WeakRef Error TypeError RangeError SyntaxError AggregateError Math JSON Reflect Intl Iterator ArrayBuffer DataView
  Uint8Array Buffer URL URLSearchParams TextEncoder TextDecoder AbortController AbortSignal Event EventTarget Headers
  Request Response`
  .split(/\s+/)
  .join("|");

const BUILTIN = String.raw`(?:globalThis\.)?(?:${BUILTINS})(?:\.prototype)?`;
/** Each run has its own stack settings, even among shared built-ins. */
const MEMBER = String.raw`(?:\.(?!stackTraceLimit|prepareStackTrace)[\w$]+|\[[^\]\n]{1,80}\])`;
/** Shorter names are a minifier's, which uses each for many things. */
const ALIAS = new RegExp(String.raw`\b(?:var|let|const) ([\w$]{3,}) = (?:${BUILTINS})\.prototype[;,]`, "g");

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
