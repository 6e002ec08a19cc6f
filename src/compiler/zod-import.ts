const NAMED_IMPORT = /^import \{ ?z ?\}(?= from ["']zod(?:\/v[34]|\/mini)?["'])/m;
const COMMENT_LINE = /^\s*(?:\/\/|\/?\*).*$/gm;

/**
 * Rewrites `import { z } from "zod"` as `import * as z`, which gives the same members. esbuild can tree-shake only the
 * latter, which leaves a quarter of the code for each run to evaluate.
 */
export function withShakeableZod(source: string): string {
  const match = NAMED_IMPORT.exec(source);
  // After a backtick, the line may be text in a template literal.
  if (!match || source.slice(0, match.index).replace(COMMENT_LINE, "").includes("`")) return source;
  return source.replace(NAMED_IMPORT, (named) => "import*as z".padEnd(named.length));
}
