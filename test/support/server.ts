// `chidori serve` in a throwaway project, and a small client of it.
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { project } from "./project.ts";

/** Serves `agent.ts` of a new project. `args` replace that file name. */
export const serve = (files, env = {}, args = ["agent.ts"]) => serveIn(project(files), env, args);

export async function serveIn(app, env = {}, args = ["agent.ts"]) {
  const process = app.start("chidori", ["serve", "--port", "0", ...args], { env });
  const url = () => /Listening on (\S+)/.exec(process.stderr)?.[1];
  await expect.poll(() => url() ?? process.child.exitCode).not.toBeNull();
  expect(url(), process.stderr).toBeDefined();
  return {
    ...client(url()),
    app,
    process,
    /** Kills it outright, and serves the project again on the same port. */
    async crash() {
      await process.kill();
      return serveIn(app, env, [...args, "--port", new URL(url()).port]);
    },
  };
}

export function client(url) {
  /** On node:http, which sends any header as given. A string or Buffer body is sent as it is, and the rest as JSON. */
  const open = (method, path, body?, headers = {}) =>
    new Promise((resolve, reject) => {
      const type = body === undefined ? {} : { "content-type": "application/json" };
      httpRequest(url + path, { method, headers: { ...type, ...headers }, agent: false }, resolve)
        .on("error", reject)
        .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    });

  async function request(method, path, body?, headers?) {
    const response = await open(method, path, body, headers);
    const content = await text(response);
    const isJson = content !== "" && response.headers["content-type"] === "application/json";
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(content) : content };
  }

  const self = {
    url,
    open,
    request,
    get: (path, headers?) => request("GET", path, undefined, headers),
    post: (path, body?, headers?) => request("POST", path, body, headers),
    /** Creates a session, and resolves its view. */
    async session(input = {}, fields = {}) {
      const { status, body } = await self.post("/sessions", { input, ...fields });
      expect(status, body.error).toBe(201);
      return body;
    },
    view: async (id) => (await self.get(`/sessions/${id}`)).body,
    stream: async (body) => listen(await open("POST", "/sessions/stream", body)),
    attach: async (id, lastEventId?) =>
      listen(
        await open("GET", `/sessions/${id}/stream`, undefined, lastEventId ? { "last-event-id": lastEventId } : {}),
      ),
  };
  return self;
}

/** Collects a stream's frames, as `{ id, event, data }`, and insists on their exact form. */
export function listen(response) {
  expect([response.statusCode, response.headers["content-type"]]).toEqual([200, "text/event-stream"]);
  const frames = [];
  let rest = "";
  response.on("error", () => {});
  response.setEncoding("utf8").on("data", (chunk) => {
    const texts = (rest + chunk).split("\n\n");
    rest = texts.pop();
    for (const frame of texts.filter((each) => !each.startsWith(":"))) {
      const [, id, event, data] = /^id: (\S+)\nevent: (\w+)\ndata: (\{[^\r\n]*\})$/.exec(frame);
      frames.push({ id, event, data: JSON.parse(data) });
    }
  });
  const named = (name) => frames.filter(({ event }) => event === name).map(({ data }) => data);
  return {
    frames,
    named,
    /** Resolves the frames once the connection has closed. */
    ended: new Promise((resolve) => response.on("close", () => resolve(frames))),
    until: (name, count = 1) => expect.poll(() => named(name).length).toBeGreaterThanOrEqual(count),
    drop: () => response.destroy(),
  };
}

/** Matches an error answer. */
export const refusal = (status, words = "") =>
  expect.objectContaining({ status, body: expect.objectContaining({ error: expect.stringContaining(words) }) });
