// All that a view shows is named in the URL's fragment, so every view is a link that can be shared.
import { useEffect, useState } from "preact/hooks";
import { type Query, queryText } from "./server.ts";

export type View = "overview" | "tree" | "runs" | "run" | "inbox" | "dead-letters";

export const linkTo = (view: View, query: Query = {}): string => `#/${view}${queryText(query)}`;

export const linkToActor = (target: string): string => linkTo("run", { target });

export function useLocation(): { view: string; query: Query } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [, view, query] = /^#?\/?([^?]*)(.*)$/.exec(hash) ?? [];
  return { view: view || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}
