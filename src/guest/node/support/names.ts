const names = (list: string) => list.trim().split(/\s+/);

/** They import cleanly, and throw when called. */
export const UNSUPPORTED_BUILTINS = names(`child_process cluster dgram dns dns/promises http2 inspector
  inspector/promises readline readline/promises repl test tls trace_events v8 vm wasi`);

const SUPPORTED_BUILTINS = names(`assert assert/strict async_hooks buffer console constants crypto
  diagnostics_channel domain events fs fs/promises http https module net os path path/posix path/win32 perf_hooks process
  punycode querystring stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tty
  url util util/types worker_threads zlib`);

export const BUILTINS = [...SUPPORTED_BUILTINS, ...UNSUPPORTED_BUILTINS];

/** The built-in module that an import names, if any. */
export function builtinNamed(specifier: string): string | undefined {
  const name = specifier.replace(/^node:/, "");
  return BUILTINS.includes(name) && specifier !== "test" ? name : undefined;
}
