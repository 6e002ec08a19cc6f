import { Fragment } from "preact";
import { isSettled } from "../../../protocol/actor.ts";
import type { ActorRow, RunDetail, Span, SpanDetail } from "../../shapes.ts";
import { clock, cost, count, duration } from "../format.ts";
import { linkTo, linkToActor } from "../location.ts";
import type { Query } from "../server.ts";
import { Block } from "./basics.tsx";
import { type TimeScale, timeScale } from "./time-scale.ts";

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const OUTSIDE = new Set(["http", "tool", "workspace", "app_data"]);

export const LEGEND = { model: "model", outside: "fetch, tool", wait: "wait", other: "other", error: "error, restart" };

function toneOf({ fn, seq, waits, failed }: Span): keyof typeof LEGEND {
  if (failed || seq === undefined) return "error";
  return waits ? "wait" : fn === "prompt" ? "model" : OUTSIDE.has(fn) ? "outside" : "other";
}

const percent = (position: number) => `${position * 100}%`;

const extent = (scale: TimeScale, fromMs: number, toMs: number) => ({
  left: percent(scale.at(fromMs)),
  width: percent(scale.at(toMs) - scale.at(fromMs)),
});

/** A row for each call, under its actor, on one time axis. */
export function Timeline({ run, query }: { run: RunDetail; query: Query }) {
  const { spans, now, family, selected } = run;
  const endOf = (actor: ActorRow) => (isSettled(actor.status) ? actor.since : now);
  const fromMs = spans[0]?.startMs ?? now;
  const toMs = Math.max(fromMs, ...spans.map(({ endMs = now }) => endMs));
  const scale = timeScale(spans, fromMs, toMs);
  const lanes = family.map((actor) => ({ actor, own: spans.filter(({ actorId }) => actorId === actor.id) }));

  return (
    <div class="timeline">
      <div class="backdrop">
        {scale.squeezed.map((idle) => (
          <span key={idle.fromMs} class="squeezed" style={extent(scale, idle.fromMs, idle.toMs)} />
        ))}
      </div>
      <div class="line axis">
        <small>from {clock(fromMs)}</small>
        <span class="track">
          {TICKS.map((tick) => (
            <small key={tick} style={{ left: percent(tick), translate: percent(-tick) }}>
              {duration(scale.timeAt(tick) - fromMs)}
            </small>
          ))}
        </span>
      </div>
      {lanes
        .filter(({ own }) => own.length > 0)
        .map(({ actor, own }) => (
          <Fragment key={actor.id}>
            <a class="line lane" data-status={actor.status} href={linkToActor(actor.id)}>
              <span class="label">
                <i />
                <b>{actor.label}</b>
              </span>
              <span class="track">
                <span class="life" style={extent(scale, actor.createdAt, endOf(actor))} />
              </span>
              <small class="figure">{cost(actor.spend)}</small>
            </a>
            {own.map((span) => (
              <Row
                key={span.key}
                {...{ span, scale, now, query }}
                detail={selected?.key === span.key ? selected : undefined}
              />
            ))}
          </Fragment>
        ))}
    </div>
  );
}

function Row(props: { span: Span; scale: TimeScale; now: number; query: Query; detail: SpanDetail | undefined }) {
  const { span, scale, now, query, detail } = props;
  const { key, seq, fn, summary, startMs, endMs, spend, nested, abandoned } = span;
  const marks = Object.entries({ nested, abandoned, open: endMs === undefined, event: seq === undefined });
  return (
    <>
      <a
        class={`line call ${toneOf(span)} ${marks.flatMap(([name, is]) => (is ? name : [])).join(" ")}`}
        data-row
        aria-expanded={!!detail}
        href={linkTo("run", { ...query, span: detail ? undefined : key })}
      >
        <span class="label" title={summary}>
          <small>{seq}</small>
          {seq !== undefined && <b>{fn}</b>} {summary}
        </span>
        <span class="track">
          <span class="bar" style={extent(scale, startMs, endMs ?? now)} />
        </span>
        <small class="figure">{seq !== undefined && duration((endMs ?? now) - startMs)}</small>
      </a>
      {detail && (
        <div class="opened">
          <p class="muted">
            At {clock(startMs)}.{spend && ` ${count(spend.tokens)} tokens, cost ${cost(spend)}.`}
            {abandoned && " A restart wound the run back to before this call."}
            {endMs === undefined && " It has not finished."}
          </p>
          <Block title={seq === undefined ? "Event" : "Arguments"} text={detail.args} />
          <Block title="Result" text={detail.result} />
          <Block title="Error" text={detail.error} bad />
        </div>
      )}
    </>
  );
}
