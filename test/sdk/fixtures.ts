// What both clients are tested against: a real server, and one that misbehaves.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { agent } from "../support/project.ts";
import { serve } from "../support/server.ts";

export const KEY = "sdk-test-key";

const FILES = {
  "agent.ts": agent(`
    if (input.do === "ask") return chidori.input("Name?", { details: "for the badge" });
    if (input.do === "wait") return (await chidori.signal("go")).payload;
    if (input.do === "write") return (await chidori.workspace.write("a.txt", "x")).path;
    return [await chidori.prompt("hi"), Math.random()];`),
  "worker.ts": agent(`for (;;) await chidori.signal("job");`),
  "chidori.app.yml": `agents:
    - { name: worker, agent: worker.ts, keep_alive: true }
    - { name: yearly, agent: agent.ts, schedule: "0 0 1 1 *" }`,
};

export const realServer = () =>
  serve(FILES, { CHIDORI_API_KEY: KEY, CHIDORI_TEST_LLM_RESPONSE: "héllo" }, ["agent.ts", "--trusted"]);

/** The first segment of a path picks the fault. `paths` lists the requests that it has had. */
export async function faultyServer() {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(`${request.method} ${request.url}`);
    const fault = request.url.split("/")[1];
    const tries = paths.filter((path) => path === paths.at(-1)).length;
    request.resume().on("end", () => {
      if (fault === "flaky") response.writeHead(tries < 3 ? 503 : 200).end('{"status":"ok"}');
      if (fault === "reset") response.destroy();
      if (fault === "html") response.end("<html>");
      if (fault === "cut") {
        const frames = ': idle\n\nevent: novel\ndata: {}\n\nid: 7\r\nevent: call\r\ndata: {"seq":1}\r\n\r\n';
        response.write(frames, () => response.socket.end());
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, paths };
}

/** What a client with the default two retries sends to `faultyServer` in either test. */
export const FAULTY_REQUESTS = [
  ...Array(3).fill("GET /flaky/health"),
  "POST /flaky/sessions",
  ...Array(3).fill("GET /reset/health"),
  "GET /html/health",
  "POST /cut/sessions/stream",
];
