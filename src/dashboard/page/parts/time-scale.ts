import type { Span } from "../../shapes.ts";

/** An idle stretch is drawn no wider than this share of all the busy time, unless it is shorter than a second. */
const IDLE_SHARE = 0.08;
const SHORTEST_SQUEEZED_MS = 1000;

export interface TimeScale {
  /** From 0 to 1. */
  at(timeMs: number): number;
  timeAt(position: number): number;
  squeezed: { fromMs: number; toMs: number }[];
}

/** Lays time out so that an hour's wait does not shrink the calls around it to nothing. */
export function timeScale(spans: Span[], fromMs: number, toMs: number): TimeScale {
  const marks = [fromMs, toMs, ...spans.flatMap(({ startMs, endMs = toMs }) => [startMs, endMs])];
  const times = [...new Set(marks)].filter((time) => time >= fromMs && time <= toMs).sort((a, b) => a - b);
  const working = spans.filter(({ waits, encloses }) => !waits && !encloses);
  const stretches = times.slice(1).map((end, index) => {
    const start = times[index] as number;
    const busy = working.some(({ startMs, endMs = toMs }) => startMs <= start && endMs >= end);
    return { fromMs: start, toMs: end, idle: !busy && end - start > SHORTEST_SQUEEZED_MS };
  });
  const busyMs = stretches.reduce((sum, { fromMs, toMs, idle }) => (idle ? sum : sum + toMs - fromMs), 0);
  const idleWidth = Math.max(1, busyMs * IDLE_SHARE);
  const offsets = [0];
  for (const { fromMs, toMs, idle } of stretches) {
    offsets.push((offsets.at(-1) as number) + (idle ? Math.min(idleWidth, toMs - fromMs) : toMs - fromMs));
  }
  const positions = offsets.map((offset) => offset / (offsets.at(-1) || 1));
  return {
    at: (timeMs) => interpolate(times, positions, timeMs),
    timeAt: (position) => interpolate(positions, times, position),
    squeezed: stretches.filter(({ fromMs, toMs, idle }) => idle && toMs - fromMs > idleWidth),
  };
}

function interpolate(from: number[], to: number[], value: number): number {
  const next = from.findIndex((point) => point > value);
  if (next <= 0) return to.at(next) ?? 0;
  const [a = 0, b = 0, c = 0, d = 0] = [from[next - 1], from[next], to[next - 1], to[next]];
  return c + ((value - a) / (b - a)) * (d - c);
}
