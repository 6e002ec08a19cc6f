import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { refusal, serve } from "../support/server.ts";

const FILES = {
  "agent.ts": agent(`
    const { path, body } = input.event;
    const count = (await chidori.memory.get("count")) + 1;
    await chidori.memory.set("count", count);
    if (path === "/count") return count;
    if (path === "/throw") throw new Error("boom");
    if (path === "/pause") return { body: await chidori.input("Sure?") };
    return path === "/reply" ? body : { event: input.event };`),
};

test("any other request runs the agent, which shapes the response", async () => {
  const api = await serve(FILES);
  expect((await api.request("PUT", "/a/b?x=1&y=two+words", { n: 1 }, { "X-Id": "7" })).body.event).toEqual({
    method: "PUT",
    path: "/a/b",
    headers: expect.objectContaining({ "x-id": "7" }),
    query: { x: "1", y: "two words" },
    body: { n: 1 },
  });
  expect((await api.post("/", "a=1&b", { "content-type": "text/plain" })).body.event.body).toBe("a=1&b");

  const headers = { "X-Made": "yes", "x-number": 5, "Content-Length": "1" };
  const shaped = await api.post("/reply", { status: 418, headers, body: { tea: true } });
  expect(shaped).toMatchObject({ status: 418, headers: { "x-made": "yes" }, body: { tea: true } });
  expect(shaped.headers).not.toHaveProperty("x-number");
  expect(await api.post("/reply", { body: "text" })).toMatchObject({ status: 200, body: "text" });
  expect(await api.post("/reply", { status: 404 })).toMatchObject({ status: 200, body: { status: 404 } });
  expect(await api.post("/reply", { status: 204, body: null })).toMatchObject({ status: 204, body: "" });
  expect(await api.post("/reply", { headers: { a: "b\r\nSet-Cookie: c" }, body: 1 })).toEqual(refusal(500, "header"));
  expect(await api.get("/throw")).toEqual(refusal(500, "boom"));
  expect((await api.get("/sessions")).body.sessions).toEqual([]);
});

test("a webhook that pauses gives its caller a session, as durable as any other", async () => {
  let api = await serve(FILES);
  const { status, body } = await api.post("/pause", {});
  expect([status, body.status, body.pending_prompt, body.input.event.path]).toEqual([202, "paused", "Sure?", "/pause"]);
  api = await api.crash();
  expect((await api.post(`/sessions/${body.id}/resume`, { response: "yes" })).body.output).toEqual({ body: "yes" });
  expect((await api.get("/sessions")).body.sessions).toMatchObject([{ id: body.id, status: "completed" }]);
});

test("stray requests start nothing, unless all paths are served", async () => {
  const api = await serve(FILES);
  for (const path of ["/favicon.ico", "/robots.txt", "/apple-touch-icon-120x120.png", "/.well-known/security.txt"]) {
    expect(await api.get(path)).toMatchObject({ status: 404, body: "" });
  }
  expect(await api.get("/_chidori/absent")).toEqual(refusal(404));
  expect(await api.post("/health", {})).toEqual(refusal(405));
  await api.request("OPTIONS", "/count");
  expect((await api.get("/count")).body).toBe(1);

  const all = await serve(FILES, { CHIDORI_SERVE_ALL_PATHS: "1" });
  expect((await all.get("/robots.txt")).body.event.path).toBe("/robots.txt");
});
