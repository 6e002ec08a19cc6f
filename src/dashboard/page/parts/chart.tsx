import { useState } from "preact/hooks";
import type { Bucket, Series } from "../../shapes.ts";
import { age, clock } from "../format.ts";

interface Props {
  title: string;
  series: Series;
  /** Stacked from the bottom up. `tone` is a class that gives the colour. */
  layers: { name: string; tone: string; of(bucket: Bucket): number }[];
  format(value: number): string;
  /** Said beside the total. */
  note: string;
}

/** The next of 1, 2, 4, 10, 20... so that half of it is a round figure too. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6].find((step) => step * power >= value) ?? 10);
}

/** Stacked bars over time, under their total. Pointing at a bar puts its figures in the total's place. */
export function Chart({ title, series, layers, format, note }: Props) {
  const { buckets, startMs, periodMs } = series;
  const [pointed, setPointed] = useState<number>();
  const sumOf = (bucket: Bucket) => layers.reduce((sum, layer) => sum + layer.of(bucket), 0);
  const peak = Math.max(...buckets.map(sumOf));
  const top = peak > 0 ? roundedUp(peak) : 0;
  const shown = pointed === undefined ? buckets : buckets.slice(pointed, pointed + 1);
  const totalOf = (of: (bucket: Bucket) => number) => format(shown.reduce((sum, bucket) => sum + of(bucket), 0));
  const timeAt = (index: number) => clock(startMs + index * periodMs);

  return (
    <figure class="card chart">
      <figcaption>
        <h2>{title}</h2>
        {layers.length > 1 &&
          layers.map(({ name, tone, of }) => (
            <span key={name} class={`key ${tone}`}>
              {totalOf(of)} {name}
            </span>
          ))}
        <p>
          <b>{totalOf(sumOf)}</b> {pointed === undefined ? note : `from ${timeAt(pointed)} to ${timeAt(pointed + 1)}`}
        </p>
      </figcaption>
      <div class="plot">
        <svg
          viewBox={`0 0 ${buckets.length} 1`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`${title} over time, at most ${format(peak)} in ${periodMs / 1000} seconds`}
          onPointerMove={({ clientX, currentTarget }) => {
            const { left, width } = currentTarget.getBoundingClientRect();
            setPointed(
              Math.min(buckets.length - 1, Math.max(0, Math.floor(((clientX - left) / width) * buckets.length))),
            );
          }}
          onPointerLeave={() => setPointed(undefined)}
        >
          <path class="grid" d={[0, 0.5, 1].map((y) => `M0 ${y}H${buckets.length}`).join("")} />
          {pointed !== undefined && <rect class="pointed" x={pointed} width={1} height={1} />}
          {layers.map(({ name, tone, of }, level) => {
            const bars = buckets.map((bucket, x) => {
              const base = layers.slice(0, level).reduce((sum, below) => sum + below.of(bucket), 0);
              return of(bucket) > 0 ? `M${x + 0.1} ${1 - base / top}h.8v${-of(bucket) / top}h-.8z` : "";
            });
            return <path key={name} class={`bars ${tone}`} d={bars.join("")} />;
          })}
        </svg>
        <small class="top">{top > 0 && `${format(top)} in ${age(periodMs)}`}</small>
      </div>
      <div class="times">
        <small>{timeAt(0)}</small>
        <small>{timeAt(buckets.length / 2)}</small>
        <small>now</small>
      </div>
    </figure>
  );
}
