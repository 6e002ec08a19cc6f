// The control service of a whole cluster: each request is carried out by the node that has its target.
import { randomUUID } from "node:crypto";
import { defaultAgentName } from "../actor/birth.ts";
import { pinCode } from "../control/code.ts";
import type { ActorView, Control, NodeStatus, Until } from "../control/control.ts";
import type { Host } from "../control/host.ts";
import { REACHED } from "../control/waiting.ts";
import { ChidoriError } from "../errors.ts";
import { newRunId } from "../ids.ts";
import type { Following } from "./follow.ts";
import { gathering, unknownNode } from "./gather.ts";
import type { Members } from "./members.ts";
import type { Router } from "./router.ts";
import { Sends } from "./sends.ts";

/** A node that was taken over is listed as down for this long. */
const LISTED_AS_DOWN_MS = 86_400_000;

export function clusterControl(
  host: Host,
  local: Control,
  router: Router,
  members: Members,
  following: Following,
): Control {
  const sends = new Sends(router);
  const routed =
    <Op extends keyof Control>(op: Op) =>
    (request: { target: string }) =>
      router.to<never>(request.target, op, request);

  /** Waiting is a request of its own, so that it can follow a run to another node. */
  const follow = (view: ActorView, until: Until): Promise<ActorView> | ActorView =>
    REACHED[until](view) ? view : router.to(view.id, "wait", { target: view.id, until });

  const active = () =>
    members.holders().filter(([life, { status, heir }]) => status === "active" && !heir && !members.hasLapsed(life));

  /** Where new work goes: to the node named, to the least loaded, or here unless this node takes none. */
  function place(node: string | undefined): string {
    const candidates = active();
    const isHere = node === undefined && candidates.some(([life]) => life === router.self);
    if (isHere) return router.self;
    const named = candidates.filter(([, member]) => node === undefined || node === "any" || member.node === node);
    const [chosen] = named.sort(([, a], [, b]) => a.agents - b.agents);
    if (!chosen)
      throw node === undefined || node === "any"
        ? new ChidoriError("UNAVAILABLE", "No node takes work.")
        : unknownNode(node);
    // Its own count is a beat behind.
    chosen[1].agents++;
    return chosen[0];
  }

  async function nodes(): Promise<NodeStatus[]> {
    const counts = new Map(await router.everywhere<NodeStatus[]>("nodes", {}, { skipsDown: true }));
    const listed = new Map<string, NodeStatus>();
    for (const [life, { node, status, agents, absorbed }] of members.all()) {
      const [answer] = counts.get(life) ?? [];
      if (answer) listed.set(node, { ...answer, status: status === "leaving" ? "draining" : status });
      else if (!listed.has(node) && (!absorbed || Date.now() - absorbed.at < LISTED_AS_DOWN_MS))
        listed.set(node, { node, status: "down", agents });
    }
    return [...listed.values()].sort((a, b) => (a.node < b.node ? -1 : 1));
  }

  return {
    ...local,
    ...gathering(router, members),
    ask: (request) => router.to(request.target, "ask", { ...request, retryKey: randomUUID() }),
    stop: routed("stop"),
    resume: routed("resume"),
    restart: routed("restart"),
    budget: routed("budget"),
    markRolledBack: routed("markRolledBack"),
    get: routed("get"),
    wait: routed("wait"),
    countCalls: routed("countCalls"),
    input: routed("input"),
    export: routed("export"),
    journal: routed("journal"),
    upgrade: async (request) =>
      router.to(request.target, "upgrade", { ...request, code: await pinCode(host, request.code) }),
    subscribe: (runId, listener) => following.subscribe(runId, listener),
    nodes,

    async start(request) {
      const { runId = newRunId(), session } = request;
      const code = await pinCode(host, request.code, request.journal);
      let attempts = 0;
      const accepted = await router.patiently(async () => {
        // A try that was cut off may have been committed all the same.
        const earlier = attempts++ > 0 ? await router.locate(runId) : undefined;
        if (earlier && (await router.at(earlier, "holds", runId)))
          return router.at<ActorView>(earlier, "get", { target: runId });
        const life =
          session?.id === undefined ? place(undefined) : await router.claim(`session:${session.id}`, place(undefined));
        return router.at<ActorView>(life, "start", { ...request, runId, code, until: "accepted" });
      });
      return follow(accepted, request.until);
    },

    async spawn({ node, ...request }) {
      const { name = defaultAgentName(randomUUID()), runId = newRunId(), supervisor } = request;
      const code = await pinCode(host, request.code);
      return router.patiently(async () => {
        const wanted = supervisor === undefined ? place(node) : await router.locate(supervisor);
        const life = await router.claim(`agent:${name}`, wanted);
        if (life !== wanted && supervisor !== undefined) {
          throw new ChidoriError(
            "ALREADY_EXISTS",
            `The name ${name} belongs to another node than ${supervisor}.`,
            "Pick another.",
          );
        }
        return router.at(life, "spawn", { ...request, name, runId, code });
      });
    },

    async send({ until, ...request }) {
      const receipt = await sends.send(until ? { ...request, until: "accepted" } : request);
      return until && receipt.view ? { ...receipt, view: await follow(receipt.view, until) } : receipt;
    },

    answer: async (request) =>
      follow(await router.to(request.target, "answer", { ...request, until: "accepted" }), request.until),

    async drain({ node }) {
      const [life] = members.holders().find(([, member]) => member.node === node && !member.heir) ?? [];
      if (!life || members.hasLapsed(life)) throw unknownNode(node);
      if (!active().some(([other]) => other !== life)) {
        throw new ChidoriError("WRONG_STATE", `${node} is the last active node.`, "Start another to take its agents.");
      }
      await router.at(life, "drain", {});
      await router.patiently(async () => {
        const isBack = members
          .holders()
          .some(([other, member]) => member.node === node && member.status === "drained" && !members.hasLapsed(other));
        if (!isBack)
          throw new ChidoriError(
            "UNAVAILABLE",
            `${node} is still handing its agents over.`,
            "`chidori nodes` shows when it is done.",
          );
      }, 120_000);
      return nodes();
    },
  };
}
