// Gives the model a tool written in plain TypeScript. `prompt` runs the loop: it calls the tool whenever the model
// asks, sends back the result, and resolves the final answer.
//
//   chidori run examples/tool-use.ts -i question="Can I order 40 bolts and 10 hinges?"
import { chidori, defineTool, run } from "chidori:agent";

const STOCK = new Map([
  ["bolt", 120],
  ["hinge", 4],
]);

const checkStock = defineTool({
  name: "check_stock",
  description: "How many of a part are in stock.",
  parameters: {
    type: "object",
    properties: { part: { type: "string", description: "The part's name, in the singular" } },
    required: ["part"],
  },
  run({ part }: { part: string }) {
    const inStock = STOCK.get(part);
    // The model is shown this error, and can try again.
    if (inStock === undefined) throw new Error(`No such part. We carry: ${[...STOCK.keys()].join(", ")}`);
    return { part, inStock };
  },
});

run(async ({ question }: { question: string }) => ({
  answer: await chidori.prompt(question, { system: "You work at a parts counter.", tools: [checkStock] }),
}));
