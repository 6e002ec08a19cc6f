import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { needs } from "../support/programs.ts";

/** Opens the dashboard in Chromium. The test fails if the page throws, or asks any other server for anything. */
export async function openDashboard(context, url, options = {}) {
  const browser = await chromium.launch({
    executablePath: needs(context, "chromium"),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(`${url}/_chidori`) || faults.push(request.url()));
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/_chidori`);
  return page;
}
