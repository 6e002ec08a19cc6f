// Stand-ins for the paid model APIs, on loopback. They speak the documented wire formats, streams and errors included.
//
//   const provider = await anthropicServer(["first", { toolCalls: [{ name: "add", input: { a: 1 } }] }, "last"]);
//   await project(files, provider.env).json(["run", "agent.ts"]);
//   expect(provider.requests.map((request) => request.text)).toEqual([...]);
//
// The script is a list, whose last reply repeats; one reply; or a function of the request, which may be async. A
// reply is a text, or an object with any of:
//
//   text, reasoning, toolCalls: [{ id?, name, input }], stop (the provider's own word)
//   usage: { input, output, cacheRead, cacheWrite }, or null for none. The default is 10 in and 5 out.
//   status, message, headers   an HTTP error
//   raw                        the body, as it is
//   hold: true                 sends nothing until `request.release()` or `provider.release()`
//   midway: "hold" | "drop" | "end" | "overloaded"   what a stream does after its first piece of text
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const KEY = "sk-stand-in-0123456789";
const echo = (request) => `echo: ${request.text}`;

/** Anthropic's Messages API. `env` points Chidori at it. */
export const anthropicServer = (script?) =>
  serve(MESSAGES, script ?? echo, (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url }));

/** Chat Completions, for any model. `env` points Chidori at it. */
export const chatServer = (script?) =>
  serve(CHAT, script ?? echo, (url) => ({ CHIDORI_OPENAI_COMPAT_KEY: KEY, CHIDORI_OPENAI_COMPAT_URL: `${url}/v1` }));

async function serve(protocol, script, envFor) {
  /** Each is `{ index, path, headers, body, text, at, aborted, release() }`; `text` is that of the last message. */
  const requests = [];
  const replyTo = (request) =>
    typeof script === "function" ? script(request) : (script[request.index] ?? script.at(-1));
  if (typeof script !== "function") script = [script].flat();

  const server = createServer(async (incoming, response) => {
    const body = await json(incoming).catch(() => undefined);
    const { promise: released, resolve: release } = Promise.withResolvers();
    const { url: path, headers } = incoming;
    const text = textOf(body?.messages?.at(-1)?.content);
    const request = { index: requests.length, path, headers, body, text, at: Date.now(), aborted: false, release };
    requests.push(request);
    response.on("close", () => (request.aborted = !response.writableEnded));

    const given = refusal(protocol, request) ?? (await replyTo(request));
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.hold) await released;
    const send = (status, content) =>
      response.writeHead(status, { "content-type": "application/json", ...reply.headers }).end(content);
    if (reply.raw !== undefined) return send(reply.status ?? 200, reply.raw);
    if (reply.status) return send(reply.status, JSON.stringify(protocol.error(reply.status, reply.message)));

    const calls = (reply.toolCalls ?? []).map((call, k) => ({ id: `call_${request.index}_${k}`, input: {}, ...call }));
    const usage = reply.usage === null ? null : { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, ...reply.usage };
    const full = { ...reply, text: reply.text ?? "", calls, usage };
    if (!body.stream) return send(200, JSON.stringify(protocol.whole(full, body)));

    response.writeHead(200, { "content-type": "text/event-stream" });
    let { midway } = reply;
    for (const [frame, isText] of protocol.frames(full, body)) {
      if (!isText || !midway) {
        response.write(frame);
        continue;
      }
      await new Promise((written) => response.write(frame, written));
      if (midway === "drop") return response.destroy();
      if (midway === "end") return response.end();
      if (midway === "overloaded") return response.end(protocol.overloaded);
      await released;
      midway = undefined;
    }
    response.end();
  });
  server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 });
  await once(server, "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);

  const url = `http://127.0.0.1:${server.address().port}`;
  const release = () => {
    for (const request of requests) request.release();
  };
  /** `release` lets go every reply that is held now. */
  return { url, key: KEY, env: envFor(url), requests, release, close };
}

const textOf = (content) =>
  Array.isArray(content) ? content.map((block) => block.text ?? block.content ?? "").join("") : (content ?? "");

const piecesOf = (text) => text.match(/\S+\s*|\s+/g) ?? [];
const halvesOf = (input) => {
  const text = typeof input === "string" ? input : JSON.stringify(input);
  return [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
};

/** What the real API would refuse. */
function refusal(protocol, { path, headers, body }) {
  if (path.split("?")[0] !== protocol.path) return { status: 404, message: `No such path: ${path}` };
  if (!headers["content-length"]) return { status: 411, message: "Content-Length is required" };
  if (!body?.model || !body.messages?.length) return { status: 400, message: "model and messages are required" };
  const message = protocol.fault(body, headers);
  return message && { status: 400, message };
}

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

const MESSAGES = {
  path: "/v1/messages",
  error: (status, message = `status ${status}`) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "api_error", message },
  }),
  overloaded: event({ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }),

  fault(body, headers) {
    if (headers["anthropic-version"] !== "2023-06-01") return "anthropic-version: header is required";
    if (!body.max_tokens) return "max_tokens: Field required";
    const contents = body.messages.map(({ content }) => (Array.isArray(content) ? content : []));
    const blocks = [...(body.tools ?? []), ...[body.system ?? []].flat(), ...contents.flat()];
    if (blocks.some((block) => block.type === "text" && !block.text.trim())) return "text blocks must be non-empty";
    const ttls = blocks.filter((block) => block.cache_control).map((block) => block.cache_control.ttl ?? "5m");
    if (ttls.length > 4) return "A maximum of 4 blocks with cache_control may be provided";
    if (/5m.*1h/.test(ttls.join())) return "a ttl='1h' cache_control block must not come after a ttl='5m' one";
    const ids = (content, type, key) => (content ?? []).filter((block) => block.type === type).map((b) => b[key]);
    const isParted = [[], ...contents].some(
      (content, k) => ids(content, "tool_use", "id").join() !== ids(contents[k], "tool_result", "tool_use_id").join(),
    );
    return isParted ? "each tool_use block must have a tool_result block in the next message" : undefined;
  },

  whole: ({ text, reasoning, calls, stop, usage }, { model }) => ({
    id: "msg_1",
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: "c2ln" }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
    ],
    stop_reason: stop ?? (calls.length > 0 ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: usage && {
      input_tokens: usage.input,
      output_tokens: usage.output,
      cache_creation_input_tokens: usage.cacheWrite,
      cache_read_input_tokens: usage.cacheRead,
    },
  }),

  *frames(reply, body) {
    const { content, stop_reason, usage, ...rest } = MESSAGES.whole(reply, body);
    const message = { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
    yield [event({ type: "message_start", message })];
    yield [event({ type: "ping" })];
    for (const [index, block] of content.entries()) {
      const [empty, deltas] = {
        thinking: () => [{ thinking: "" }, [{ type: "thinking_delta", thinking: block.thinking }]],
        text: () => [{ text: "" }, piecesOf(block.text).map((text) => ({ type: "text_delta", text }))],
        tool_use: () => [
          { input: {} },
          halvesOf(block.input).map((partial_json) => ({ type: "input_json_delta", partial_json })),
        ],
      }[block.type]();
      yield [event({ type: "content_block_start", index, content_block: { ...block, ...empty } })];
      for (const delta of deltas) yield [event({ type: "content_block_delta", index, delta }), block.type === "text"];
      yield [event({ type: "content_block_stop", index })];
    }
    const delta = { stop_reason, stop_sequence: null };
    yield [event({ type: "message_delta", delta, usage: { output_tokens: usage?.output_tokens } })];
    yield [event({ type: "message_stop" })];
  },
};

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;

const CHAT = {
  path: "/v1/chat/completions",
  error: (status, message = `status ${status}`) => ({
    error: { message, type: ERROR_TYPES[status] ?? "server_error", param: null, code: null },
  }),
  overloaded: data({ error: { message: "Overloaded", type: "server_error", param: null, code: null } }),

  fault({ messages }) {
    const called = messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.id);
    const answered = messages.filter((message) => message.role === "tool").map((message) => message.tool_call_id);
    return called.join() === answered.join() ? undefined : "each tool call must be followed by a tool message";
  },

  whole: ({ text, reasoning, calls, stop, usage }, { model }) => ({
    id: "chatcmpl-1",
    object: "chat.completion",
    created: 1,
    model,
    choices: [
      {
        index: 0,
        message: {
          role: "assistant",
          content: text || (calls.length > 0 ? null : ""),
          reasoning_content: reasoning,
          tool_calls: calls.length
            ? calls.map(({ id, name, input }) => ({
                id,
                type: "function",
                function: { name, arguments: halvesOf(input).join("") },
              }))
            : undefined,
        },
        finish_reason: stop ?? (calls.length > 0 ? "tool_calls" : "stop"),
      },
    ],
    usage: usage
      ? {
          prompt_tokens: usage.input + usage.cacheRead,
          completion_tokens: usage.output,
          total_tokens: usage.input + usage.cacheRead + usage.output,
          prompt_tokens_details: { cached_tokens: usage.cacheRead },
        }
      : undefined,
  }),

  *frames(reply, body) {
    const { choices, usage, ...rest } = CHAT.whole(reply, body);
    const base = { ...rest, object: "chat.completion.chunk" };
    const chunk = (delta, finish_reason = null) => data({ ...base, choices: [{ index: 0, delta, finish_reason }] });
    yield [chunk({ role: "assistant", content: "" })];
    if (reply.reasoning) yield [chunk({ reasoning_content: reply.reasoning })];
    for (const content of piecesOf(reply.text)) yield [chunk({ content }), true];
    for (const [index, { id, name, input }] of reply.calls.entries()) {
      yield [chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] })];
      for (const half of halvesOf(input)) yield [chunk({ tool_calls: [{ index, function: { arguments: half } }] })];
    }
    yield [chunk({}, choices[0].finish_reason)];
    if (usage && body.stream_options?.include_usage) yield [data({ ...base, choices: [], usage })];
    yield ["data: [DONE]\n\n"];
  },
};
