import { STOP_GRACE_MS } from "../../calls/addressed.ts";
import type { Control } from "../../control/control.ts";
import { ChidoriError } from "../../errors.ts";
import type { AgentServiceDefinition, SendStreamRequest, SpawnAgentRequest } from "../../gen/chidori/v1/agent.ts";
import type { ActorStatus, RestartPolicy } from "../../protocol/actor.ts";
import type { AgentStatus } from "../../protocol/outcome.ts";
import { logLines } from "./logs.ts";
import { budgetOf, codeOf, inputOf, invalid, oneOf, pageOf, payloadOf, required, senderOf } from "./requests.ts";
import type { Rpcs } from "./rpc.ts";
import { agentMessage, deadLetterMessage, fittingPage } from "./views.ts";
import { AGENT_STATUSES, POISON_MODES, RESTART_MODES } from "./vocabulary.ts";

const ASK_TIMEOUT_MS = 30_000;
const LARGEST_BATCH = 10_000;

/** The stored statuses that can show as each status of an agent. */
const STORED_AS: Record<AgentStatus, ActorStatus[]> = {
  running: ["running", "waiting", "restarting"],
  hibernating: ["waiting"],
  paused: ["paused"],
  completed: ["completed"],
  failed: ["failed"],
  stopped: ["stopped"],
};

export const agentService = (control: Control): Rpcs<typeof AgentServiceDefinition> => ({
  spawnAgent: async (request) =>
    control.spawn({
      code: codeOf(request.code),
      input: inputOf(request.inputJson),
      name: request.name,
      model: request.model,
      restart: restartOf(request),
      mailboxLimit: request.mailboxLimit,
      budget: budgetOf(request.budget),
      supervisor: request.supervisor,
      node: request.node,
    }),

  getAgent: async ({ name }) => ({ agent: agentMessage(await control.get({ target: required(name, "name") })) }),

  async listAgents(request) {
    const status = oneOf(request.status, "status", AGENT_STATUSES);
    const { limit, after } = pageOf(request);
    const read = async (limit: number) => {
      const page = await control.list({ kinds: ["agent"], statuses: status && STORED_AS[status], after, limit });
      return { ...page, items: page.items.map(agentMessage) };
    };
    const { items, next = "" } = await fittingPage(limit, read, (agent) => agent.outputJson?.length ?? 0);
    return { agents: items.filter((agent) => !status || agent.status === status), nextPageToken: next };
  },

  joinAgent: async ({ name, timeoutMs }) => ({
    agent: agentMessage(await control.wait({ target: required(name, "name"), until: "join", timeoutMs })),
  }),

  stopAgent: async ({ name, graceMs = STOP_GRACE_MS }) => ({
    agent: agentMessage(await control.stop({ target: required(name, "name"), graceMs })),
  }),

  restartAgent: async ({ name, clean, skipMessage }) => ({
    agent: agentMessage(await control.restart({ target: required(name, "name"), clean, skipMessage })),
  }),

  upgradeAgent: async ({ name, code, dryRun, next }) => ({
    agent: agentMessage(await control.upgrade({ target: required(name, "name"), code: codeOf(code), dryRun, next })),
  }),

  async *streamLogs({ target, follow }, signal) {
    for await (const lines of logLines(control, required(target, "target"), follow, signal)) yield { lines };
  },

  async send({ target, name, payloadJson, id, fromJson }) {
    const { delivered } = await control.send({
      target: required(target, "target"),
      name: required(name, "name"),
      payload: payloadOf(payloadJson),
      from: senderOf(fromJson),
      id: id || undefined,
    });
    return { delivered };
  },

  async *sendStream(batches) {
    for await (const batch of batches) {
      const { delivered, refusal } = await sendBatch(control, batch);
      yield { delivered };
      if (refusal) throw refusal;
    }
  },

  async ask({ target, name, payloadJson, timeoutMs = ASK_TIMEOUT_MS, fromJson }) {
    const reply = await control.ask({
      target: required(target, "target"),
      name: required(name, "name"),
      payload: payloadOf(payloadJson),
      from: senderOf(fromJson),
      timeoutMs,
    });
    return { replyJson: JSON.stringify(reply ?? null) };
  },

  async listDeadLetters(request) {
    const { limit, after } = pageOf(request);
    const read = async (limit: number) => {
      const page = await control.deadLetters({ target: request.target, after, limit });
      return { ...page, items: page.items.map(deadLetterMessage) };
    };
    const { items, next = "" } = await fittingPage(limit, read, (letter) => letter.payloadJson.length);
    return { deadLetters: items, nextPageToken: next };
  },

  redriveDeadLetter: async ({ id }) => control.redrive({ id: required(id, "id") }),

  async dropDeadLetter({ id }) {
    await control.dropDeadLetter({ id: required(id, "id") });
    return {};
  },
});

function restartOf({ restart, maxRestarts, backoffMs, poison }: SpawnAgentRequest): Partial<RestartPolicy> {
  const policy = {
    mode: oneOf(restart, "restart", RESTART_MODES),
    poison: oneOf(poison, "poison", POISON_MODES),
    maxRestarts,
    backoffMs,
  };
  return Object.fromEntries(Object.entries(policy).filter(([, value]) => value !== undefined));
}

/** Queues the whole batch at once, so that it shares commits and nothing can empty the mailbox halfway through it. */
async function sendBatch(control: Control, { target, name, messages, fromJson }: SendStreamRequest) {
  if (messages.length > LARGEST_BATCH) throw invalid(`A batch may have ${LARGEST_BATCH} messages at most.`);
  const common = { target: required(target, "target"), name: required(name, "name"), from: senderOf(fromJson) };
  const sends = messages.map(({ payloadJson, id }) => ({ ...common, payload: payloadOf(payloadJson), id }));
  let delivered = 0;
  let refusal: unknown;
  for (const outcome of await Promise.allSettled(sends.map((send) => control.send(send)))) {
    if (outcome.status === "rejected") refusal ??= outcome.reason;
    else if (outcome.value.delivered) delivered++;
    else refusal ??= new ChidoriError("WRONG_STATE", `${target} has finished, and takes no more messages.`);
  }
  return { delivered, refusal };
}
