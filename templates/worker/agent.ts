import { chidori, defineTool, run } from "chidori:agent";

const listFiles = defineTool({
  name: "list_files",
  description: "Lists the paths of the files in the project.",
  run: async () =>
    (await chidori.workspace.list()).map(({ path }) => path).filter((path) => !path.startsWith("node_modules/")),
});

const readFile = defineTool({
  name: "read_file",
  description: "Reads one text file of the project.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  run: ({ path }) => chidori.workspace.read(String(path)),
});

run(
  async ({ task }: { task: string }) => {
    // The model calls tools until it has an answer. Each turn is journaled, so a resumed run repeats none.
    const answer = await chidori.prompt(task, {
      system: "Carry out the task, using the tools to look at the project. Then give your answer.",
      tools: [listFiles, readFile],
    });
    return { task, answer };
  },
  { inputSchema: { type: "object", properties: { task: { type: "string", minLength: 1 } }, required: ["task"] } },
);
