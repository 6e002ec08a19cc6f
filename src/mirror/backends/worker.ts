// The client of deploy/durable-object.
import { ChidoriError } from "../../errors.ts";
import type { Backend } from "../backend.ts";
import { httpFiles } from "./http-files.ts";

export function workerBackend(url: URL, env: NodeJS.ProcessEnv): Backend {
  const token = env.CHIDORI_RUN_STORE_TOKEN?.trim();
  if (!token || /[^ -~]/.test(token)) {
    throw new ChidoriError("INVALID", "A worker mirror needs its token.", "Set CHIDORI_RUN_STORE_TOKEN.");
  }
  const label = url.origin + url.pathname.replace(/\/+$/, "");
  const base = `${label}/v1`;
  const { files, getText } = httpFiles({
    base,
    sign: (to, init) => new Request(to, { ...init, headers: { authorization: `Bearer ${token}` } }),
    isMissing: (body) => body === "no such file",
    // Anything else is some other server's page.
    explain: (body) => (/^[\w ;.]{1,200}$/.test(body) ? body : ""),
  });

  async function list(address: string): Promise<string[]> {
    const found: string[] = [];
    for (;;) {
      const page: string[] = JSON.parse(await getText(`${address}?after=${found.at(-1) ?? ""}`));
      if (page.length === 0) return found;
      found.push(...page);
    }
  }
  return { ...files, label, names: (folder) => list(`${base}/${folder}`), folders: () => list(base) };
}
