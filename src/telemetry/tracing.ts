import type { Control } from "../control/control.ts";
import type { Reader } from "../store/reader.ts";

export interface TracingOptions {
  control: Pick<Control, "subscribe">;
  store: Reader;
  env: NodeJS.ProcessEnv;
  /** The project directory. */
  dir: string;
  warn(text: string): void;
}

export interface Tracing {
  /** Ends the spans that are open and sends what is left, giving up soon if the collector does not answer. */
  close(): Promise<void>;
}

/** Exports spans for the runs that this process drives. With no collector configured it loads nothing. */
export async function startTracing(options: TracingOptions): Promise<Tracing | undefined> {
  const { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: tracesEndpoint } = options.env;
  if (!endpoint?.trim() && !tracesEndpoint?.trim()) return undefined;
  const [{ openExporter }, { RunTracer }] = await Promise.all([import("./otlp.ts"), import("./run-tracer.ts")]);
  const exporter = await openExporter(options.env, options.warn);
  const tracer = new RunTracer(options, exporter.emit);
  const unsubscribe = options.control.subscribe(undefined, (event) => {
    try {
      if (event.type === "commit") tracer.committed(event);
    } catch (error) {
      exporter.complain(error);
    }
  });
  return {
    close() {
      unsubscribe();
      tracer.endAll();
      return exporter.close();
    },
  };
}
