// The words that string fields take, for the server to check and for the command line to offer.

export const AGENT_STATUSES = ["running", "hibernating", "paused", "completed", "failed", "stopped"] as const;
export const RUN_STATUSES = [
  "running",
  "waiting",
  "paused",
  "restarting",
  "interrupted",
  "completed",
  "failed",
  "stopped",
] as const;
export const RESTART_MODES = ["resume", "clean", "never"] as const;
export const POISON_MODES = ["fail", "dead-letter"] as const;
