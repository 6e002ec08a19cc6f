// Model calls, against a stand-in for Chat Completions in this process.
import assert from "node:assert/strict";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, inParallel, median, Rig, report, sized, timeMs } from "./rig.ts";

const prose = (n) =>
  Array.from({ length: 125 }, (_, k) => ((n * 7919 + k * 104_729) % 9_999_991).toString(36).padEnd(7, "e")).join(" ");

async function provider(request, response) {
  const { model, stream, messages } = await json(request);
  const usage = { prompt_tokens: 1, completion_tokens: 1 };
  if (stream) {
    const send = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (let token = 0; token < 200; token++) send({ content: `${await sleep(10).then(() => performance.now())} ` });
    send({}, "stop");
    return response.end("data: [DONE]\n\n");
  }
  if (model === "slow") await sleep(1000);
  const turn = messages.length;
  const calls = model === "tools" && turn < 2 * sized(500);
  const message = calls
    ? {
        role: "assistant",
        content: null,
        tool_calls: [{ id: `call-${turn}`, type: "function", function: { name: "look", arguments: `{"n":${turn}}` } }],
      }
    : { role: "assistant", content: prose(turn) };
  response.writeHead(200, { "content-type": "application/json" });
  response.end(
    JSON.stringify({ choices: [{ index: 0, message, finish_reason: calls ? "tool_calls" : "stop" }], usage }),
  );
}

export async function models() {
  await using server = createServer({ keepAliveTimeout: 60_000 }, provider).listen({
    port: 0,
    host: "127.0.0.1",
    backlog: 4096,
  });
  await once(server, "listening");
  const turns = sized(500);
  await using rig = new Rig(
    {
      "ask.ts": agent(`return await chidori.prompt("hi", { model: input.model });`),
      "chat.ts": agent(`
        const chat = chidori.conversation({ model: "chat" });
        for (let turn = 0; turn < ${turns}; turn++) await chat.say(String(turn).padEnd(200, " and so on"));
        return chat.history().reduce((sum, { text }) => sum + text.length, 0);`),
      "loop.ts": agent(`
        const look = chidori.defineTool({ name: "look", run: ({ n }) => String(n).padEnd(500, ".") });
        return await chidori.prompt("go", { model: "tools", tools: [look], maxTurns: ${turns + 1} });`),
    },
    { CHIDORI_OPENAI_COMPAT_URL: `http://127.0.0.1:${server.address().port}/v1` },
  );
  const daemon = await rig.daemon();
  await daemon.run("ask.ts", { model: "chat" });

  const storeBytes = () => statSync(join(rig.dir, ".chidori/store/data.mdb")).size;
  const before = storeBytes();
  const { output: textBytes } = await daemon.run("chat.ts");
  report(
    `a ${turns}-turn conversation: growth of the store's file over its text`,
    (storeBytes() - before) / textBytes,
    "x",
  );
  report(`a ${turns}-turn tool loop`, await timeMs(() => daemon.run("loop.ts")), "ms");

  const count = sized(1000);
  for (const when of ["first", "second"]) {
    const tookMs = await timeMs(() => inParallel(count, () => daemon.run("ask.ts", { model: "slow" }), count));
    report(`${count} runs that each wait on a 1 s model call, the ${when} time`, tookMs, "ms");
  }

  const body = JSON.stringify({ agent: "ask.ts", input: { model: "chat" } });
  const stream = await fetch(`http://127.0.0.1:${daemon.port}/sessions/stream`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  const delays = [];
  for await (const text of stream.body.pipeThrough(new TextDecoderStream())) {
    for (const [, sentAt] of text.matchAll(/"delta":"([\d.]+) /g)) delays.push(performance.now() - sentAt);
  }
  assert.equal(delays.length, 200);
  report("a streamed token, from the provider to an SSE client: median", median(delays), "ms");
  report("the same: 99th percentile", delays.sort((a, b) => a - b)[197], "ms");
  await daemon.stop();
  server.closeAllConnections();
}
