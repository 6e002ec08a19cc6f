import { unsupportedMembers } from "./support/unsupported.ts";

export default {
  ...unsupportedMembers("perf_hooks", "createHistogram monitorEventLoopDelay PerformanceEntry PerformanceObserver"),
  performance,
};
