import { chidori, run } from "chidori:agent";

interface Input {
  /** Every user turn so far. */
  messages?: string[];
  system?: string;
  model?: string;
}

const INSTRUCTIONS = "Answer questions about Chidori from its manual, below. If the manual does not say, say so.";

run(async ({ messages, system = INSTRUCTIONS, model }: Input) => {
  const manual = await chidori.workspace.read("docs/chidori.md");
  // The system text is the same on every turn, so the provider can cache it.
  const chat = chidori.conversation({ system: `${system}\n\n<manual>\n${manual}\n</manual>`, model });

  // `chidori run` gives no messages, so the agent asks for them itself.
  if (!messages) return { transcript: await chat.loop() };

  // Earlier turns are answered from the journal: only the newest reaches the model.
  for (const message of messages) await chat.say(message);
  return { transcript: chat.history() };
});
