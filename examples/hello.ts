// The smallest agent. It needs no model:
//
//   chidori run examples/hello.ts -i name=Ada
import { chidori, run } from "chidori:agent";

run(async (input: { name?: string }) => {
  const name = input.name ?? "world";
  await chidori.log("greeting", { name });
  return { greeting: `Hello, ${name}!` };
});
