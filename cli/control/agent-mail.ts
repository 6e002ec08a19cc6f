import { MAX_MESSAGE_BYTES } from "../../src/api/grpc/rpc.ts";
import { ChidoriError } from "../../src/errors.ts";
import { AgentServiceDefinition, type BulkMessage } from "../../src/gen/chidori/v1/agent.ts";
import { parseJson } from "../../src/text.ts";
import { readPayload } from "../support/input.ts";
import { print, printJson } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { connect, FROM_CLI, type RemoteFlags, show, UNTIL_EXIT } from "./remote.ts";

type SendFlags = RemoteFlags & { id?: string; stdin?: boolean };

const BATCH_MESSAGES = 2000;

export async function send(target: string, name: string, payload: string | undefined, flags: SendFlags) {
  if (flags.stdin && payload !== undefined) {
    process.exitCode = EXIT.usage;
    throw new ChidoriError("INVALID", "Give a payload or --stdin, not both.");
  }
  if (flags.stdin) return sendLines(target, name, flags);
  const payloadJson = JSON.stringify(await readPayload(payload));
  const agents = await connect(AgentServiceDefinition, flags);
  const { delivered } = await agents.send({ target, name, payloadJson, id: flags.id, fromJson: FROM_CLI });
  show(flags, { delivered }, () => delivered && print(`Delivered ${name} to ${target}.`));
  if (!delivered) throw new ChidoriError("WRONG_STATE", `${target} has finished, and takes no more messages.`);
}

export async function ask(
  target: string,
  name: string,
  payload: string | undefined,
  flags: RemoteFlags & { timeoutMs?: number },
) {
  const payloadJson = JSON.stringify(await readPayload(payload));
  const agents = await connect(AgentServiceDefinition, flags);
  const { replyJson } = await agents.ask({ target, name, payloadJson, timeoutMs: flags.timeoutMs, fromJson: FROM_CLI });
  printJson(JSON.parse(replyJson));
}

async function sendLines(target: string, name: string, flags: SendFlags): Promise<void> {
  const agents = await connect(AgentServiceDefinition, flags);
  // An unknown name is said at once, not when the first line comes.
  await agents.getAgent({ name: target });
  async function* requests() {
    for await (const messages of batchesOf(process.stdin, flags.id))
      yield { target, name, messages, fromJson: FROM_CLI };
  }
  let delivered = 0;
  try {
    for await (const batch of agents.sendStream(requests(), UNTIL_EXIT)) delivered += batch.delivered;
  } catch (error) {
    if (!(error instanceof ChidoriError)) throw error;
    if (flags.json) printJson({ delivered });
    // A batch may have reached the disk with its answer lost.
    const count = error.code === "UNAVAILABLE" ? `At least ${delivered}` : delivered;
    throw new ChidoriError(error.code, error.message, `${count} delivered before that.`);
  }
  show(flags, { delivered }, () => print(`Delivered ${delivered} to ${target}.`));
}

/** The lines that have arrived, without waiting for more. At a bad one it yields those before it, then throws. */
async function* batchesOf(input: AsyncIterable<Uint8Array>, id: string | undefined): AsyncIterable<BulkMessage[]> {
  let number = 0;
  for await (const lines of linesOf(input)) {
    let batch: BulkMessage[] = [];
    try {
      for (const line of lines) {
        number++;
        if (line.length > MAX_MESSAGE_BYTES)
          throw new ChidoriError("TOO_LARGE", `Line ${number} of stdin is over 64 MiB.`);
        if (line.trim() === "") continue;
        parseJson(line, `stdin line ${number}`);
        if (batch.push({ payloadJson: line, id: id && `${id}:${number}` }) < BATCH_MESSAGES) continue;
        yield batch;
        batch = [];
      }
    } finally {
      if (batch.length > 0) yield batch;
    }
  }
}

async function* linesOf(input: AsyncIterable<Uint8Array>): AsyncIterable<string[]> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of input) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines;
    if (unfinished.length > MAX_MESSAGE_BYTES) break;
  }
  yield [unfinished + decoder.decode()];
}
