// What it costs the daemon to be watched.
import { spawnSync } from "node:child_process";
import { chromium } from "playwright-core";
import { agent, inParallel, median, medianMs, perSecond, Rig, report, sized, THREE_STEPS } from "./rig.ts";

const launch = () =>
  chromium.launch({ executablePath: spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout.trim() });

async function openDashboard(browser, daemon) {
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${daemon.port}/_chidori/`);
  await page.locator(".tree .node").first().waitFor();
  return page;
}

export async function dashboardMs(daemon) {
  await using browser = await launch();
  return await medianMs(async () => (await openDashboard(browser, daemon)).close(), 5);
}

/** The machine's speed drifts, so short spells with and without the load take turns. */
async function slowdown(daemon, begin) {
  const rate = () => perSecond(() => daemon.run("steps.ts"), 3);
  await rate();
  const ratios = [];
  while (ratios.length < 7) {
    const without = await rate();
    const end = await begin();
    ratios.push((await rate()) / without);
    await end();
  }
  return (1 - median(ratios)) * 100;
}

export async function watchers() {
  await using rig = new Rig({ "steps.ts": agent(THREE_STEPS), "waits.ts": agent(`await chidori.signal("never");`) });
  const daemon = await rig.daemon();
  const url = `http://127.0.0.1:${daemon.port}`;
  const streams = sized(1000);
  const openStreams = async () => {
    const closing = new AbortController();
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: '{"agent":"waits.ts","input":{}}',
      signal: closing.signal,
    };
    const readers = [];
    await inParallel(streams, async () => {
      const reader = (await fetch(`${url}/sessions/stream`, request)).body.getReader();
      readers.push(reader);
      await reader.read();
    });
    return () => closing.abort(readers);
  };
  report(`runs/s lost to ${streams} open SSE streams`, await slowdown(daemon, openStreams), "%");

  await using browser = await launch();
  const watch = async () => {
    const page = await openDashboard(browser, daemon);
    const scraping = setInterval(async () => (await fetch(`${url}/metrics`)).text(), 1000);
    return () => page.close(clearInterval(scraping));
  };
  report("runs/s lost to a dashboard, on the same cores, and a scrape each second", await slowdown(daemon, watch), "%");
}
