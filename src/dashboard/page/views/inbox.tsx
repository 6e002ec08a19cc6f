import { Card, Empty, Heading, Loaded, Pager } from "../parts/basics.tsx";
import { Questions } from "../parts/questions.tsx";
import { type Query, useLive } from "../server.ts";

export function Inbox({ query }: { query: Query }) {
  const page = useLive("actors", { kinds: "run,agent,actor,branch", statuses: "paused", after: query.after });
  return (
    <>
      <Heading title="Inbox" />
      <Loaded live={page}>
        {({ items, next }) => (
          <>
            {/* Oldest first, so that a new question never slides under the pointer. */}
            <Questions actors={items.toSorted((a, b) => a.since - b.since)} />
            {items.every(({ questions }) => questions.length === 0) && (
              <Card>
                <Empty>Nothing is waiting for an answer or an approval.</Empty>
              </Card>
            )}
            <Pager view="inbox" query={query} next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}
