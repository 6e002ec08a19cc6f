// A Chidori mirror on Cloudflare: one Durable Object for each run, and one that lists them. See docs/mirrors.md.
//
//   GET /v1?after=                      a page of folders (run ids), as a JSON array
//   GET /v1/<folder>?after=             a page of its files' names
//   GET, PUT, DELETE /v1/<folder>/<name>
import { DurableObject } from "cloudflare:workers";

const ROUTE = /\/v1(?:\/([\w.-]{1,128}))?(?:\/([\w.-]{1,128}))?$/;
/** No folder can have this name. */
const INDEX = "/";
/** A row holds at most 2 MB. */
const PART_BYTES = 1_000_000;
const PAGE_SIZE = 1000;

const answer = (status, text) => new Response(text, { status });
const folderNamed = (env, name) => env.FOLDERS.get(env.FOLDERS.idFromName(name));

export default {
  async fetch(request, env) {
    if (!env.TOKEN) return answer(500, "the worker has no token; set it with wrangler secret put TOKEN");
    if (!(await isAuthorized(request, env.TOKEN))) return answer(401, "wrong token; check CHIDORI_RUN_STORE_TOKEN");
    const route = ROUTE.exec(new URL(request.url).pathname);
    return route ? folderNamed(env, route[1] ?? INDEX).fetch(request) : answer(404, "no such route");
  },
};

async function isAuthorized(request, token) {
  const digest = (text) => crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  const given = request.headers.get("authorization") ?? "";
  return crypto.subtle.timingSafeEqual(await digest(given), await digest(`Bearer ${token}`));
}

export class Folder extends DurableObject {
  constructor(ctx, env) {
    super(ctx, env);
    this.#query("CREATE TABLE IF NOT EXISTS parts (name TEXT, at INTEGER, bytes BLOB, PRIMARY KEY (name, at))");
  }

  async fetch(request) {
    const url = new URL(request.url);
    const [, folder, name] = ROUTE.exec(url.pathname);
    if (request.method === "GET" && !name) return Response.json(this.#names(url.searchParams.get("after") ?? ""));
    switch (name && request.method) {
      case "GET": {
        const parts = this.#query("SELECT bytes FROM parts WHERE name = ? ORDER BY at", name);
        return parts.length > 0 ? new Response(new Blob(parts.map(({ bytes }) => bytes))) : answer(404, "no such file");
      }
      case "PUT": {
        const bytes = await request.arrayBuffer();
        // Listed first, so that no file is ever in a folder that cannot be found.
        if (this.#names("", 1).length === 0) await folderNamed(this.env, INDEX).put(folder, new ArrayBuffer(0));
        this.put(name, bytes);
        return answer(204);
      }
      case "DELETE":
        this.#query("DELETE FROM parts WHERE name = ?", name);
        return answer(204);
      default:
        return answer(405, "wrong method");
    }
  }

  put(name, bytes) {
    this.ctx.storage.transactionSync(() => {
      this.#query("DELETE FROM parts WHERE name = ?", name);
      for (let at = 0; at === 0 || at < bytes.byteLength; at += PART_BYTES) {
        this.#query("INSERT INTO parts VALUES (?, ?, ?)", name, at, bytes.slice(at, at + PART_BYTES));
      }
    });
  }

  #names(after, limit = PAGE_SIZE) {
    const rows = this.#query("SELECT name FROM parts WHERE name > ? AND at = 0 ORDER BY name LIMIT ?", after, limit);
    return rows.map(({ name }) => name);
  }

  #query(sql, ...values) {
    return this.ctx.storage.sql.exec(sql, ...values).toArray();
  }
}
