import { isSettled } from "../../../protocol/actor.ts";
import type { RunDetail } from "../../shapes.ts";
import { clock, cost, count, duration, plural, reason, statusOf } from "../format.ts";
import { linkTo, linkToActor } from "../location.ts";
import { ActorActions } from "../parts/actor-actions.tsx";
import { ActorTable } from "../parts/actor-table.tsx";
import { Ago, Block, Card, Empty, Heading, Loaded, Status } from "../parts/basics.tsx";
import { Questions } from "../parts/questions.tsx";
import { LEGEND, Timeline } from "../parts/timeline.tsx";
import { TreePicture } from "../parts/tree-picture.tsx";
import { type Query, useLive } from "../server.ts";

export function Run({ query }: { query: Query }) {
  const live = useLive("run", query);
  return <Loaded live={live}>{(run) => <Detail run={run} query={query} />}</Loaded>;
}

function Detail({ run, query }: { run: RunDetail; query: Query }) {
  const { actor, family, familySize } = run;
  const isRoot = actor.id === actor.root;
  const title = (
    <>
      {!isRoot && <a href={linkToActor(actor.root)}>{family[0]?.label} /</a>}
      <span>{actor.label}</span>
      <Status status={statusOf(actor)} />
    </>
  );
  return (
    <>
      <Heading title={title}>
        <ActorActions actor={actor} />
      </Heading>
      <Facts run={run} />
      {actor.error && (
        <Card title={actor.status === "stopped" ? "Why it stopped" : "Error"}>
          <Block text={actor.error} bad />
        </Card>
      )}
      <Questions actors={isRoot ? family : [actor]} />
      {actor.kind === "supervisor" && <Supervised target={actor.id} />}
      <TimelineCard run={run} query={query} />
      {isRoot && familySize > 1 && (
        <Card title="Actors" aside={<a href={linkTo("tree", { target: actor.id })}>As a tree</a>}>
          <ActorTable actors={family} />
          {familySize > family.length && <Empty>and {count(familySize - family.length)} more</Empty>}
        </Card>
      )}
      <div class="pair">
        {run.input !== undefined && (
          <Card title="Input">
            <Block text={run.input} />
          </Card>
        )}
        {run.output !== undefined && (
          <Card title="Output">
            <Block text={run.output} />
          </Card>
        )}
      </div>
      {run.console.length > 0 && (
        <Card title="Console">
          <Block
            text={run.console.map(({ at, level, text }) => `${clock(at)} ${level.padEnd(5)} ${text}`).join("\n")}
          />
        </Card>
      )}
    </>
  );
}

function Facts({ run: { actor, spend, model } }: { run: RunDetail }) {
  const { text, since } = reason(actor);
  const facts = {
    [actor.kind]: actor.source,
    Id: <code>{actor.id}</code>,
    Node: actor.node,
    Started: <Ago atMs={actor.createdAt} />,
    Took: isSettled(actor.status) && duration(actor.since - actor.createdAt),
    "Waiting on": !isSettled(actor.status) && text && (
      <>
        {text}, since <Ago atMs={since} />
      </>
    ),
    Restarts: count(actor.restarts),
    Mailbox: count(actor.mailbox),
    Model: spend.tokens > 0 && model,
    Cost: spend.tokens > 0 && `${cost(spend)} for ${plural(spend.tokens, "token")}`,
  };
  return (
    <dl class="card facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

function Supervised({ target }: { target: string }) {
  const tree = useLive("tree", { target });
  return (
    <Card title="Children">
      <Loaded live={tree}>{(root) => <TreePicture root={root} />}</Loaded>
    </Card>
  );
}

function TimelineCard({ run, query }: { run: RunDetail; query: Query }) {
  const { spans, earlier, later } = run;
  const skipping = (skip: number) => linkTo("run", { target: query.target, skip: skip > 0 ? String(skip) : undefined });
  const legend = Object.entries({ ...LEGEND, squeezed: "idle, shortened" }).map(([tone, name]) => (
    <span key={tone} class={`key ${tone}`}>
      {name}
    </span>
  ));
  return (
    <Card title="Timeline" aside={legend}>
      {(earlier > 0 || later > 0) && (
        <nav class="pager" aria-label="Calls">
          {earlier > 0 && <a href={skipping(later + spans.length)}>← {count(earlier)} earlier</a>}
          {later > 0 && <a href={skipping(later - run.windowSize)}>{count(later)} later →</a>}
        </nav>
      )}
      {spans.length > 0 ? <Timeline run={run} query={query} /> : <Empty>It has made no calls.</Empty>}
    </Card>
  );
}
