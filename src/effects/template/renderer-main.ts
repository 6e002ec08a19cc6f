// The process that renders templates. It ends with its parent, or by an error that leaves the engine corrupt.
import { runInThisContext } from "node:vm";
import { type Job, render } from "./jinja.ts";

const deadlineMs = Number(process.argv[2]);

// The deadline is kept here, so that it also holds for a renderer whose parent was killed.
process.on("message", (job: Job) => {
  Object.assign(globalThis, { renderJob: () => render(job) });
  try {
    process.send?.(runInThisContext("renderJob()", { timeout: deadlineMs }));
  } catch (error) {
    process.exit((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? 2 : 3);
  }
});
