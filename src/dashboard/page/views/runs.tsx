import { ActorTable } from "../parts/actor-table.tsx";
import { Card, Choice, Empty, Heading, Loaded, Pager } from "../parts/basics.tsx";
import { type Query, useLive } from "../server.ts";

const KINDS: Query = { all: undefined, runs: "run", agents: "agent", supervisors: "supervisor" };

const STATUSES: Query = {
  any: undefined,
  active: "running,waiting,restarting",
  stuck: "paused,failed",
  failed: "failed",
  completed: "completed",
  stopped: "stopped",
};

export function Runs({ query }: { query: Query }) {
  const { kind = "all", status = "any", after } = query;
  const page = useLive("actors", { kinds: KINDS[kind], statuses: STATUSES[status], after });
  return (
    <>
      <Heading title="Runs and agents">
        <Choice view="runs" query={query} name="kind" options={Object.keys(KINDS)} />
        <Choice view="runs" query={query} name="status" options={Object.keys(STATUSES)} />
      </Heading>
      <Loaded live={page}>
        {({ items, next }) => (
          <>
            <Card>{items.length > 0 ? <ActorTable actors={items} /> : <Empty>Nothing matches.</Empty>}</Card>
            <Pager view="runs" query={query} next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}
