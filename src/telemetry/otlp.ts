// The OpenTelemetry SDK, given spans that have already ended.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Attributes,
  DiagLogLevel,
  diag,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, type SpanExporter, TracerProvider } from "@opentelemetry/sdk-trace";
import { ChidoriError, messageOf } from "../errors.ts";
import { VERSION } from "../version.ts";

export interface SpanIds {
  traceId: string;
  spanId: string;
}

export interface EndedSpan extends SpanIds {
  name: string;
  parentSpanId?: string | undefined;
  isClient?: boolean;
  startMs: number;
  endMs: number;
  attributes: Attributes;
  error?: string | undefined;
  link?: SpanIds | undefined;
}

const FLUSH_PATIENCE_MS = 1500;
const MOST_QUEUED_SPANS = 32_768;
const LONGEST_ATTRIBUTE = 4096;

export async function openExporter(env: NodeJS.ProcessEnv, warn: (text: string) => void) {
  const isDebugging = env.CHIDORI_OTEL_DEBUG === "1";
  const complain = (...causes: unknown[]) => {
    if (isDebugging) warn(`OpenTelemetry: ${causes.map(messageOf).join(" ")}`);
  };
  const logger = { error: complain, warn: complain, info: complain, debug: complain, verbose: complain };
  if (isDebugging) diag.setLogger(logger, DiagLogLevel.WARN);

  // Ids are worked out from the journal, so that every process gives a call's children the same parent.
  let ids: SpanIds;
  const provider = new TracerProvider({
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
    resource: resourceFromAttributes({ "service.name": "chidori", "service.version": VERSION }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanLimits: { attributeValueLengthLimit: LONGEST_ATTRIBUTE },
    spanProcessors: [
      new BatchSpanProcessor({
        exporter: await exporterFor(env),
        maxQueueSize: MOST_QUEUED_SPANS,
        scheduledDelayMillis: 1000,
      }),
    ],
  });
  const tracer = provider.getTracer("chidori", VERSION);

  function emit(span: EndedSpan): void {
    const { traceId, parentSpanId, link, error } = span;
    ids = span;
    const started = tracer.startSpan(
      span.name,
      {
        kind: span.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
        startTime: new Date(span.startMs),
        attributes: span.attributes,
        links: link && [{ context: sampled(link) }],
      },
      parentSpanId ? trace.setSpanContext(ROOT_CONTEXT, sampled({ traceId, spanId: parentSpanId })) : ROOT_CONTEXT,
    );
    if (error !== undefined) {
      const type = /^(?:JavaScript exception: )?(\w*Error)\b/.exec(error)?.[1] ?? "Error";
      started.setAttributes({ "error.type": type, "exception.message": error });
      started.setStatus({ code: SpanStatusCode.ERROR, message: error.split("\n", 1)[0]?.slice(0, LONGEST_ATTRIBUTE) });
    }
    started.end(new Date(span.endMs));
  }

  async function close(): Promise<void> {
    const patience = new AbortController();
    const givenUp = sleep(FLUSH_PATIENCE_MS, undefined, { signal: patience.signal }).then(() => {
      throw new Error("the collector did not take the last spans in time");
    });
    await Promise.race([provider.shutdown(), givenUp]).catch(complain);
    patience.abort();
  }

  return { emit, close, complain };
}

const sampled = (ids: SpanIds) => ({ ...ids, traceFlags: TraceFlags.SAMPLED });

/** Each exporter reads its endpoint, headers and certificates from the standard variables. */
async function exporterFor(env: NodeJS.ProcessEnv): Promise<SpanExporter> {
  const protocol = (env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "grpc").trim();
  if (protocol === "grpc") return new (await import("@opentelemetry/exporter-trace-otlp-grpc")).OTLPTraceExporter();
  if (protocol === "http/protobuf")
    return new (await import("@opentelemetry/exporter-trace-otlp-proto")).OTLPTraceExporter();
  throw new ChidoriError("INVALID", `OTEL_EXPORTER_OTLP_PROTOCOL is "${protocol}".`, "Use grpc or http/protobuf.");
}
