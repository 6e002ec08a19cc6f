import { Readable } from "node:stream";
import type {
  Run,
  StartRunRequest,
  StartRunsRequest,
  StartRunsResponse,
  TaggedResult,
} from "../../gen/chidori/v1/run.ts";
import { invalid } from "./requests.ts";
import { statusOf } from "./status.ts";

/** A stream is read no further while it has this many starts unanswered. */
const MOST_OPEN = 1024;
const FULL_RESPONSE_CHARACTERS = 256 * 1024;

/** grpc-js sends one message of a stream for each turn of the event loop, so a response holds all that is ready. */
export async function* startMany(
  requests: AsyncIterable<StartRunsRequest>,
  start: (request: StartRunRequest) => Promise<Run>,
): AsyncIterable<StartRunsResponse> {
  const ready = new Readable({ objectMode: true, read() {} });
  let open = 0;
  let onAnswered = () => {};
  const fewerThan = async (count: number) => {
    while (open >= count) await new Promise<void>((resolve) => (onAnswered = resolve));
  };

  const read = async () => {
    for await (const { starts } of requests) {
      for (const { tag, start: request } of starts) {
        open++;
        (request ? start(request) : Promise.reject(invalid("start is required."))).then(
          (run) => ready.push({ tag, run }),
          (error) => ready.push({ tag, refusal: statusOf(error) }),
        );
        if (open >= MOST_OPEN) await fewerThan(MOST_OPEN);
      }
    }
    await fewerThan(1);
    ready.push(null);
  };
  read().catch((error) => ready.destroy(error));

  for await (const first of ready) {
    const results: TaggedResult[] = [first];
    for (let characters = sizeOf(first); ready.readableLength > 0 && characters < FULL_RESPONSE_CHARACTERS; ) {
      const next: TaggedResult = ready.read();
      results.push(next);
      characters += sizeOf(next);
    }
    yield { results };
    open -= results.length;
    onAnswered();
  }
}

const sizeOf = ({ run }: TaggedResult): number => (run?.outputJson ?? run?.error ?? "").length;
