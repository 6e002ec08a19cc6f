import { subscribe } from "node:diagnostics_channel";
import type { Service } from "../control/open.ts";
import type { Instruments } from "./instruments.ts";

/** prom-client is slow to load, and a daemon that has just started has runs to recover first. */
const LOAD_AFTER_MS = 1000;

/** Counts from now on. Returns the function that answers a scrape. */
export function startMetrics(service: Service): Instruments["scrape"] {
  let instruments: Instruments | undefined;
  let loading: Promise<Instruments> | undefined;
  const early: ((instruments: Instruments) => void)[] = [];
  const observe = (action: (instruments: Instruments) => void) =>
    void (instruments ? action(instruments) : early.push(action));

  const load = () => {
    loading ??= import("./instruments.ts").then(({ createInstruments }) => {
      instruments = createInstruments(service);
      for (const action of early.splice(0)) action(instruments);
      return instruments;
    });
    return loading;
  };
  setTimeout(load, LOAD_AFTER_MS).unref();

  service.control.subscribe(undefined, (event) => observe((to) => to.onRunEvent(event)));
  service.store.onCommit = (stats) => observe((to) => to.onCommit(stats));
  subscribe("chidori.replay", (stats) => observe((to) => to.onReplay(stats as { durationMs: number })));
  return async () => (await load()).scrape();
}
