// The dashboard's routes: its static shell, and the data and actions behind it.
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { Activity } from "../../dashboard/activity.ts";
import { actorRow, letterRow } from "../../dashboard/rows.ts";
import { runDetail } from "../../dashboard/run-detail.ts";
import type { Actions, Summary } from "../../dashboard/shapes.ts";
import { packagePath } from "../../paths.ts";
import type { ActorKind, ActorStatus } from "../../protocol/actor.ts";
import { VERSION } from "../../version.ts";
import { commaList } from "../access.ts";
import { type Fields, readFields, signalName } from "./body.ts";
import type { HttpApiOptions } from "./options.ts";
import { Refusal } from "./refusal.ts";
import { type Methods, ok, type Routes } from "./router.ts";

export const DASHBOARD_PATH = "/_chidori/";

const PAGE_ROWS = 50;
const TREE_CHILDREN = 25;
const STOP_GRACE_MS = 5000;
const SENDER = { kind: "human", id: "dashboard" };
const KINDS: ActorKind[] = ["run", "agent", "actor", "branch", "supervisor"];
const STATUSES: ActorStatus[] = ["running", "waiting", "paused", "restarting", "completed", "failed", "stopped"];

const SHELL_HEADERS = {
  "cache-control": "no-cache",
  "x-content-type-options": "nosniff",
  // No other page may frame this one, and steer a click onto Approve.
  "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
};

const shellFile = (name: string, type: string): Methods => ({
  async GET({ response }) {
    const content = await readFile(packagePath("dist/dashboard", name));
    return void response.writeHead(200, { ...SHELL_HEADERS, "content-type": `${type}; charset=utf-8` }).end(content);
  },
});

/** These need no key. */
export const SHELL_ROUTES: Routes = {
  "/_chidori": { GET: async ({ response }) => void response.writeHead(308, { location: "_chidori/" }).end() },
  "/_chidori/": shellFile("index.html", "text/html"),
  "/_chidori/app.js": shellFile("app.js", "text/javascript"),
  "/_chidori/app.css": shellFile("app.css", "text/css"),
  "/_chidori/icon.svg": shellFile("icon.svg", "image/svg+xml"),
};

type Readers = Record<string, (query: Partial<Record<string, string>>) => Promise<object>>;

export function dashboardRoutes(options: HttpApiOptions, activity: Activity): Routes {
  const routes: Routes = {};
  for (const [name, read] of Object.entries(readers(options, activity))) {
    routes[`${DASHBOARD_PATH}api/${name}`] = {
      async GET({ query }) {
        const startedMs = performance.now();
        const body = await read(Object.fromEntries(new URLSearchParams(query)));
        // The page paces its polling by this.
        const timing = `read;dur=${(performance.now() - startedMs).toFixed(1)}`;
        return { status: 200, body, headers: { "cache-control": "no-store", "server-timing": timing } };
      },
    };
  }
  for (const [name, act] of Object.entries(actions(options))) {
    routes[`${DASHBOARD_PATH}api/${name}`] = {
      async POST({ request }) {
        await act(await readFields(request));
        return ok({});
      },
    };
  }
  return routes;
}

function readers({ control, manifest, dir }: HttpApiOptions, activity: Activity): Readers {
  const among = <T extends string>(known: T[], list: string | undefined) =>
    list ? known.filter((word) => commaList(list).includes(word)) : undefined;
  const count = (text: string | undefined) => Math.max(0, Math.trunc(Number(text)) || 0);
  return {
    async summary(): Promise<Summary> {
      const { actors, mail, deadLetters } = await control.census();
      const counts: Summary["counts"] = {};
      for (const { kind, status, count } of actors) {
        if (kind !== "supervisor") counts[status] = (counts[status] ?? 0) + count;
      }
      return { version: VERSION, app: manifest()?.name ?? basename(dir), counts, mail, deadLetters };
    },
    activity: async ({ window }) => activity.series(count(window), Date.now()),
    tree: ({ target }) => control.tree({ target, limit: TREE_CHILDREN }),
    async actors({ kinds, statuses, after }) {
      const filter = { kinds: among(KINDS, kinds), statuses: among(STATUSES, statuses) };
      const { items, next } = await control.list({ ...filter, after, limit: PAGE_ROWS });
      return { items: items.map((actor) => actorRow(actor, actor.node)), next };
    },
    run: ({ target = "", skip, span }) => runDetail(control, { target, skip: count(skip), span }),
    async "dead-letters"({ after }) {
      const { items, next } = await control.deadLetters({ after, limit: PAGE_ROWS });
      return { items: items.map(letterRow), next };
    },
  };
}

function actions({ control }: HttpApiOptions): Record<keyof Actions, (fields: Fields) => Promise<unknown>> {
  const target = (fields: Fields) => ({ target: fields.requiredString("target") });
  const question = (fields: Fields) =>
    ({ ...target(fields), question: fields.requiredString("question"), until: "accepted" }) as const;
  const delivering = async (receipt: Promise<{ delivered: boolean }>) => {
    if (!(await receipt).delivered) throw new Refusal(409, "It has ended, and takes no messages. Restart it first.");
  };
  return {
    answer: (fields) => control.answer({ ...question(fields), answer: { text: fields.requiredString("text") } }),
    approve: (fields) =>
      control.answer({ ...question(fields), answer: fields.boolean("allow") ? { approve: "once" } : { deny: true } }),
    budget: (fields) =>
      control.budget({ ...target(fields), usd: fields.number("usd"), tokens: fields.integer("tokens") }),
    send: (fields) =>
      delivering(
        control.send({ ...target(fields), name: signalName(fields), payload: fields.json("payload"), from: SENDER }),
      ),
    stop: (fields) => control.stop({ ...target(fields), graceMs: STOP_GRACE_MS, reason: "stopped from the dashboard" }),
    restart: (fields) => control.restart({ ...target(fields), clean: fields.boolean("clean") }),
    redrive: (fields) => delivering(control.redrive({ id: fields.requiredString("id") })),
    drop: (fields) => control.dropDeadLetter({ id: fields.requiredString("id") }),
  };
}
