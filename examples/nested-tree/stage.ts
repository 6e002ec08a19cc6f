import { chidori, run } from "chidori:agent";

run(async () => {
  for (;;) {
    const message = await chidori.receive(["ping", "crash"]);
    if (message.name === "crash") throw new Error("told to crash");
    await chidori.reply(message, "pong");
  }
});
