// Drives the tool loop by hand with `respond`, to step in between the model's request and the tool. Here a person must
// agree to any large refund.
//
//   chidori run examples/manual-tool-loop.ts -i request="Refund order 1042, which came to 250 dollars."
import { chidori, defineTool, run } from "chidori:agent";

const MAX_TURNS = 6;
const APPROVAL_ABOVE_USD = 100;

type Refund = { order: string; usd: number };

const refund = defineTool({
  name: "refund",
  description: "Refunds an order.",
  parameters: {
    type: "object",
    properties: { order: { type: "string" }, usd: { type: "number" } },
    required: ["order", "usd"],
  },
  async run({ order, usd }: Refund) {
    await chidori.log("refunded", { order, usd });
    return `Refunded $${usd} on order ${order}.`;
  },
});

async function mayRefund({ order, usd }: Refund): Promise<boolean> {
  if (usd <= APPROVAL_ABOVE_USD) return true;
  return (await chidori.input(`Refund $${usd} on order ${order}? (yes/no)`, { default: "no" })) === "yes";
}

run(async ({ request }: { request: string }) => {
  let context = chidori.context({ system: "You handle refunds for a shop.", tools: [refund] }).user(request);
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const step = await context.respond();
    if (step.response.toolCalls.length === 0) return { answer: step.response.content };
    context = step.context;
    for (const call of step.response.toolCalls) {
      const args = call.input as Refund;
      context = (await mayRefund(args))
        ? context.toolResult(call.id, await refund.run(args))
        : context.toolResult(call.id, "A supervisor declined this refund.", true);
    }
  }
  throw new Error(`No answer after ${MAX_TURNS} turns`);
});
