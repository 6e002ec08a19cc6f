import type { Bucket, Series, Summary } from "../../shapes.ts";
import { count, roughly, usd } from "../format.ts";
import { linkTo } from "../location.ts";
import { ActorTable } from "../parts/actor-table.tsx";
import { Card, Choice, Heading, Loaded } from "../parts/basics.tsx";
import { Chart } from "../parts/chart.tsx";
import { TreePicture } from "../parts/tree-picture.tsx";
import { type Query, useLive } from "../server.ts";

const WINDOWS_MS: Record<string, number> = { "5m": 300_000, "1h": 3_600_000, "24h": 86_400_000 };
const ATTENTION_ROWS = 5;

export function Overview({ query, summary }: { query: Query; summary: Summary | undefined }) {
  const activity = useLive("activity", { window: String(WINDOWS_MS[query.window ?? "5m"]) });
  const tree = useLive("tree");
  const stuck = useLive("actors", { statuses: "paused,failed" }).data?.items ?? [];
  return (
    <>
      <Heading title="Overview">
        <Choice view="overview" query={query} name="window" options={Object.keys(WINDOWS_MS)} />
      </Heading>
      {summary && <Tiles summary={summary} />}
      <Loaded live={activity}>{(series) => <Charts series={series} />}</Loaded>
      {stuck.length > 0 && (
        <Card title="Paused or failed" aside={<a href={linkTo("runs", { status: "stuck" })}>See all</a>}>
          <ActorTable actors={stuck.slice(0, ATTENTION_ROWS)} />
        </Card>
      )}
      <Card title="Supervision tree">
        <Loaded live={tree}>{(root) => <TreePicture root={root} />}</Loaded>
      </Card>
    </>
  );
}

function Tiles({ summary: { counts, mail, deadLetters } }: { summary: Summary }) {
  const active = linkTo("runs", { status: "active" });
  const tiles = [
    { title: "Running", value: counts.running, status: "running", href: active },
    { title: "Waiting", value: counts.waiting, status: "waiting", href: active },
    { title: "Need a person", value: counts.paused, status: "paused", href: linkTo("inbox") },
    { title: "Restarting", value: counts.restarting, status: "restarting", href: linkTo("tree") },
    { title: "Failed", value: counts.failed, status: "failed", href: linkTo("runs", { status: "failed" }) },
    { title: "Unread mail", value: mail, status: "waiting", href: linkTo("tree") },
    { title: "Dead letters", value: deadLetters, status: "failed", href: linkTo("dead-letters") },
  ];
  return (
    <div class="card tiles">
      {tiles.map(({ title, value = 0, status, href }) => (
        <a key={title} href={href} data-status={value > 0 ? status : undefined}>
          <span>
            <i />
            {title}
          </span>
          <b>{count(value)}</b>
        </a>
      ))}
    </div>
  );
}

function Charts({ series }: { series: Series }) {
  const { buckets, periodMs } = series;
  const total = (of: (bucket: Bucket) => number) => buckets.reduce((sum, bucket) => sum + of(bucket), 0);
  const peak = (of: (bucket: Bucket) => number) =>
    `peak ${roughly(Math.max(...buckets.map(of)) / (periodMs / 1000))} a second`;
  return (
    <div class="charts">
      <Chart
        title="Host calls"
        series={series}
        layers={[{ name: "calls", tone: "outside", of: ({ calls }) => calls }]}
        format={roughly}
        note={peak(({ calls }) => calls)}
      />
      <Chart
        title="Outcomes"
        series={series}
        layers={[
          { name: "completed", tone: "good", of: ({ completed }) => completed },
          { name: "crashed", tone: "error", of: ({ failed }) => failed },
        ]}
        format={roughly}
        note={peak(({ completed, failed }) => completed + failed)}
      />
      <Chart
        title="Model cost"
        series={series}
        layers={[{ name: "cost", tone: "model", of: (bucket) => bucket.usd }]}
        format={usd}
        note={`${roughly(total(({ tokens }) => tokens))} tokens${buckets.some(({ unpriced }) => unpriced) ? ", some unpriced" : ""}`}
      />
    </div>
  );
}
