import * as constants from "unenv/node/internal/os/constants";

const MEMORY_BYTES = 512 * 1024 * 1024;

/** Fixed, so that a run is the same on every machine. */
export default {
  EOL: "\n",
  devNull: "/dev/null",
  constants,
  arch: () => "x64",
  availableParallelism: () => 1,
  cpus: () => [{ model: "chidori", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  endianness: () => "LE",
  freemem: () => MEMORY_BYTES,
  homedir: () => "/",
  hostname: () => "chidori",
  loadavg: () => [0, 0, 0],
  machine: () => "x86_64",
  networkInterfaces: () => ({}),
  platform: () => "chidori",
  release: () => "0.0.0",
  tmpdir: () => "/tmp",
  totalmem: () => MEMORY_BYTES,
  type: () => "Chidori",
  uptime: () => 0,
  userInfo: () => ({ uid: 1, gid: 1, username: "chidori", homedir: "/", shell: null }),
  version: () => "0.0.0",
};
