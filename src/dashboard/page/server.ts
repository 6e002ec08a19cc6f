// The page's one way to the daemon. Views poll while they are visible, so a restart of the daemon needs no handling.
import { useEffect, useState } from "preact/hooks";
import type { Actions, ActorRow, LetterRow, Paged, RunDetail, Series, Summary, TreeItem } from "../shapes.ts";

interface Readings {
  summary: Summary;
  activity: Series;
  tree: TreeItem;
  actors: Paged<ActorRow>;
  run: RunDetail;
  "dead-letters": Paged<LetterRow>;
}

export type Query = Record<string, string | undefined>;

export interface Live<T> {
  data?: T | undefined;
  failure?: Failure;
}

const KEY_ITEM = "chidori.key";
const POLL_MS = 1000;
const LONGEST_POLL_MS = 15_000;
/** A view waits this many times as long as the daemon worked on its answer, so that a costly one takes little of its time. */
const REST_FACTOR = 30;
const TIMEOUT_MS = 30_000;

/** `status` is 0 if the daemon could not be reached. */
export class Failure extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const pollers = new Set<() => void>();

function refresh(): void {
  for (const poll of pollers) poll();
}

document.addEventListener("visibilitychange", refresh);

export const hasKey = (): boolean => sessionStorage.getItem(KEY_ITEM) !== null;

/** The key lasts as long as the tab, and is never part of a link. */
export function setKey(key: string): void {
  sessionStorage.setItem(KEY_ITEM, key);
  refresh();
}

export function queryText(query: Query): string {
  const text = new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]));
  return text.size > 0 ? `?${text}` : "";
}

async function request<T>(path: string, body?: object): Promise<{ data: T; workMs: number }> {
  const headers = { "content-type": "application/json", authorization: `Bearer ${sessionStorage.getItem(KEY_ITEM)}` };
  let response: Response;
  let answer: T & { error: string };
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: hasKey() ? headers : { "content-type": headers["content-type"] },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    answer = await response.json();
  } catch {
    throw new Failure(0, "The daemon cannot be reached.");
  }
  if (!response.ok) throw new Failure(response.status, answer.error);
  return { data: answer, workMs: Number(response.headers.get("server-timing")?.split("dur=")[1]) || 0 };
}

export async function act<Name extends keyof Actions>(name: Name, body: Actions[Name]): Promise<void> {
  try {
    await request(name, body);
  } finally {
    refresh();
  }
}

/** The latest answer of a data route. After a failure, and while a new query loads, the last answer stays. */
export function useLive<Name extends keyof Readings>(name: Name, query: Query = {}): Live<Readings[Name]> {
  const path = name + queryText(query);
  const [live, setLive] = useState<Live<Readings[Name]>>({});
  useEffect(() => {
    let timer: number | undefined;
    let turn = 0;
    async function poll() {
      clearTimeout(timer);
      const own = ++turn;
      if (document.hidden) return;
      const { workMs, ...next } = await request<Readings[Name]>(path).catch((failure: Failure) => ({
        failure,
        workMs: 0,
      }));
      if (own !== turn) return;
      setLive(({ data }) => ({ data, ...next }));
      timer = setTimeout(poll, Math.min(LONGEST_POLL_MS, Math.max(POLL_MS, workMs * REST_FACTOR)));
    }
    pollers.add(poll);
    poll();
    return () => {
      turn++;
      clearTimeout(timer);
      pollers.delete(poll);
    };
  }, [path]);
  return live;
}
