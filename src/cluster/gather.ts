// The questions that every node answers for its own store, and how the answers are put together.
import type { ActorView, Control, Page, TreeNode } from "../control/control.ts";
import { ChidoriError } from "../errors.ts";
import type { DeadLetter } from "../protocol/actor.ts";
import type { Census } from "../store/reader.ts";
import type { Members } from "./members.ts";
import type { Router } from "./router.ts";

/** Merges pages that are each in `order` by id. The page ends where the first of the nodes' pages ran out. */
function merge<T extends { id: string }>(pages: Page<T>[], limit: number, order: 1 | -1): Page<T> {
  const compare = (a: string, b: string): number => (a === b ? 0 : a < b ? -order : order);
  const [horizon] = pages.flatMap((page) => page.next ?? []).sort(compare);
  const items = pages
    .flatMap((page) => page.items)
    .filter((item) => horizon === undefined || compare(item.id, horizon) <= 0)
    .sort((a, b) => compare(a.id, b.id));
  return items.length > limit ? { items: items.slice(0, limit), next: items[limit - 1]?.id } : { items, next: horizon };
}

export function gathering(
  router: Router,
  members: Members,
): Pick<Control, "list" | "tree" | "census" | "deadLetters" | "redrive" | "dropDeadLetter" | "gc"> {
  const ask = async <T>(op: string, request: unknown): Promise<T[]> =>
    (await router.everywhere<T>(op, request, { skipsDown: true })).map(([, answer]) => answer);

  async function onDeadLetter<T>(op: string, request: { id: string }): Promise<T> {
    const holder = (await router.everywhere<boolean>("hasDeadLetter", request)).find(([, has]) => has);
    return router.at(holder?.[0] ?? router.self, op, request);
  }

  return {
    list: async (request) => merge(await ask<Page<ActorView>>("list", request), request.limit, -1),
    deadLetters: async (request) =>
      request.target === undefined
        ? merge(await ask<Page<DeadLetter>>("deadLetters", request), request.limit, 1)
        : router.to(request.target, "deadLetters", request),
    redrive: (request) => onDeadLetter("redrive", request),
    dropDeadLetter: (request) => onDeadLetter("dropDeadLetter", request),
    gc: async (request) => ({
      removed: (await ask<{ removed: number }>("gc", request)).reduce((sum, { removed }) => sum + removed, 0),
    }),
    async census() {
      const all = await ask<Census>("census", {});
      const rows = Map.groupBy(
        all.flatMap((census) => census.actors),
        ({ kind, status }) => `${kind} ${status}`,
      );
      return {
        actors: [...rows.values()].map((same) => ({
          ...(same[0] as Census["actors"][number]),
          count: same.reduce((sum, row) => sum + row.count, 0),
        })),
        mail: all.reduce((sum, { mail }) => sum + mail, 0),
        deadLetters: all.reduce((sum, { deadLetters }) => sum + deadLetters, 0),
      };
    },
    async tree(request) {
      if (request.target !== undefined) return router.to(request.target, "tree", request);
      const trees = new Map(await router.everywhere<TreeNode>("tree", request, { skipsDown: true }));
      const children = members.holders().map(([life, { node, status }]): TreeNode => {
        const { children = [], more } = trees.get(life) ?? {};
        return { name: node, kind: "node", status: trees.has(life) ? status : "down", restarts: 0, children, more };
      });
      return {
        name: "root",
        kind: "root",
        status: "running",
        restarts: 0,
        children: children.sort((a, b) => (a.name < b.name ? -1 : 1)),
      };
    },
  };
}

export const unknownNode = (node: string): ChidoriError =>
  new ChidoriError("NOT_FOUND", `There is no active node named ${node}.`, "`chidori nodes` shows the nodes.");
