import { chidori, run } from "chidori:agent";

interface Input {
  /** Every user turn so far. */
  messages?: string[];
  system?: string;
  model?: string;
}

run(async ({ messages, system = "You are a helpful assistant. Be brief.", model }: Input) => {
  const chat = chidori.conversation({ system, model });

  // `chidori run` gives no messages, so the agent asks for them itself.
  if (!messages) return { transcript: await chat.loop() };

  // Earlier turns are answered from the journal: only the newest reaches the model.
  for (const message of messages) await chat.say(message);
  return { transcript: chat.history() };
});
