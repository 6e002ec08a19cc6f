import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { serve } from "../support/server.ts";
import { openDashboard } from "./browser.ts";

const MARKUP = `<img src=x onerror="throw 1"><b id=made>`;

const DESK = {
  "chidori.app.yml": `agents:
    - { name: fragile, agent: worker.ts, keep_alive: true, restart: never, poison: fail }
    - { name: sturdy, agent: worker.ts, keep_alive: true }`,
  "worker.ts": agent(`
    for (;;) {
      const { payload } = await chidori.signal("job");
      if (!(await chidori.memory.get("mended"))) throw new Error("cannot do " + payload);
      await chidori.log("did " + payload);
    }`),
  "mend.ts": agent(`await chidori.memory.set("mended", true);`),
};

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const shows = (scope, text) => scope.getByText(text).first().waitFor();

test("a crash appears in the tree, and the agent is restarted, sent to and stopped from the page", async (context) => {
  const api = await serve(DESK, {}, []);
  const page = await openDashboard(context, api.url);
  const node = (status) => page.locator(`.node[data-status=${status}]`, { hasText: "fragile" });
  await node("hibernating").waitFor();
  await api.post("/agents/detached/fragile/send", { name: "job", payload: MARKUP });
  await node("failed").click();
  await shows(page.getByRole("region", { name: "Error" }), `cannot do ${MARKUP}`);
  expect(await page.locator("#made").count()).toBe(0);

  await api.session({}, { agent: "mend.ts" });
  const dialog = page.getByRole("dialog");
  await button(page, "Restart…").click();
  await dialog.getByRole("checkbox").check();
  await button(dialog, "Restart").click();
  await shows(page, "restarted (clean)");

  await button(page, "Send…").click();
  await dialog.getByLabel("Name").fill("job");
  await dialog.getByLabel("Payload").fill("sweep");
  await button(dialog, "Send").click();
  await shows(dialog, "not JSON");
  await dialog.getByLabel("Payload").fill('"sweep"');
  await button(dialog, "Send").click();
  await shows(page, "did sweep");

  await button(page, "Stop…").click();
  await button(dialog, "Stop").click();
  await shows(page.getByRole("heading", { level: 1 }), "stopped");
  expect((await api.get("/agents/detached/fragile")).body.status).toBe("stopped");
});

test("dead letters are redriven and dropped, and the page outlives a restart of the daemon", async (context) => {
  let api = await serve(DESK, {}, []);
  const page = await openDashboard(context, api.url);
  await shows(page, "Live");
  await page.keyboard.press("5");
  await shows(page, "No dead letters");
  await api.process.kill();
  await shows(page, "Reconnecting");
  api = await api.crash();
  for (const payload of [MARKUP, "junk"]) await api.post("/agents/detached/sturdy/send", { name: "job", payload });
  await shows(page, "cannot do junk");
  await shows(page, `cannot do ${MARKUP}`);
  await shows(page, JSON.stringify(MARKUP));
  expect(await page.locator("#made").count()).toBe(0);

  await api.session({}, { agent: "mend.ts" });
  await button(page.getByRole("article").first(), "Redrive").click();
  await expect.poll(() => page.getByRole("article").count()).toBe(1);
  await button(page, "Drop…").click();
  await button(page.getByRole("dialog"), "Drop").click();
  await shows(page, "No dead letters");

  await page.keyboard.press("/");
  await page.keyboard.type("sturdy\n");
  await shows(page, `did ${MARKUP}`);
  expect(await page.getByText("did junk").count()).toBe(0);
});

test("the key is asked for, and then questions, approvals and budgets are settled in the inbox", async (context) => {
  const files = {
    "agent.ts": agent(`
      await chidori.workspace.write("a.txt", await chidori.input(input, { details: input, choices: ["red", "blue"] }));
      await chidori.actors.spawn("child.ts", {}, { name: "helper", budget: { tokens: 1 } });
      return (await chidori.signal("said")).payload;`),
    "child.ts": agent(`
      const name = await chidori.input("Name?");
      await chidori.actors.send("parent", "said", name + (await chidori.prompt("hi")));`),
  };
  const env = { CHIDORI_API_KEY: "right", CHIDORI_POLICY_PROFILE: "supervised", CHIDORI_TEST_LLM_RESPONSE: "!" };
  const api = await serve(files, env);
  const key = { authorization: "Bearer right" };
  const { run_id } = (await api.post("/sessions", { input: MARKUP, session_id: "<i id=made>" }, key)).body;
  const page = await openDashboard(context, api.url, { viewport: { width: 380, height: 700 } });
  async function signIn(text) {
    await page.getByLabel("API key").fill(text);
    await page.keyboard.press("Enter");
  }
  await signIn("wrong");
  await shows(page, "refused that key");
  await signIn("right");
  await shows(page.locator(".tree"), "<i id=made>");
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect(await overflow()).toBe(0);

  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  expect([await page.locator("#made").count(), await overflow()]).toEqual([0, 0]);
  await button(page, "blue").click();
  await shows(page, '"path": "a.txt"');
  await button(page, "Approve").click();
  await page.getByLabel("Your answer").pressSequentially("Ada\n");
  await page.getByLabel("Limit in tokens").pressSequentially("100000\n");
  await shows(page, "Nothing is waiting");
  await expect.poll(async () => (await api.get(`/sessions/${run_id}`, key)).body.output).toBe("Ada!");
  expect(api.app.read("a.txt")).toBe("blue");
});

test("a run's timeline shows overlap and cost by actor, and any view of it is a link", async (context) => {
  const provider = await anthropicServer({ text: "an answer", usage: { input: 1_000_000, output: 0 } });
  const files = {
    "agent.ts": agent(`
      for (let n = 0; n < 250; n++) await chidori.mark("step " + n);
      await Promise.all([chidori.prompt("left"), chidori.prompt("right")]);
      await (await chidori.actors.spawn("child.ts", {}, { name: "helper" })).join();`),
    "child.ts": agent(`await chidori.prompt("below", { model: "claude-unheard-of" });`),
  };
  const pricing = JSON.stringify({ "claude-sonnet": { input_per_mtok: 2, output_per_mtok: 2 } });
  const api = await serve(files, { ...provider.env, CHIDORI_PRICING: pricing });
  await api.session();
  const page = await openDashboard(context, api.url, { colorScheme: "dark" });
  await shows(page.getByRole("figure").filter({ hasText: "Model cost" }), "$4.00");
  await shows(page, "3M tokens, some unpriced");
  await shows(page, "2 completed");

  await page.keyboard.press("3");
  await page.getByRole("link", { name: "agent.ts" }).waitFor();
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await shows(page, "$4.00 + unknown");
  expect(await page.locator(".lane").allTextContents()).toEqual(["agent.ts$4.00", "helperunknown"]);
  const call = (text) => page.locator(".call", { hasText: text });
  const [left, right, below] = await Promise.all(
    ["left", "right", "below"].map((text) => call(text).locator(".bar").boundingBox()),
  );
  expect([right.x === left.x, below.x > left.x]).toEqual([true, true]);

  await call("right").click();
  await shows(page, "an answer");
  await page.reload();
  await shows(page, "an answer");
  await page.getByRole("link", { name: "55 earlier" }).click();
  await shows(page, "step 0");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await button(page, "Switch between light and dark").click();
  expect(await background()).not.toBe(dark);
  await page.goto(`${api.url}/_chidori/#/run?target=nobody`);
  await shows(page, 'Unknown run or agent "nobody"');
});
