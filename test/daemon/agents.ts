// Agents and clients that the daemon's tests share.
import { expect, onTestFinished } from "vitest";
import { socketPath } from "../../src/actor/socket-path.ts";
import { Connection } from "../../src/api/grpc/client.ts";
import { CONTROL_SOCKET } from "../../src/api/grpc/rpc.ts";
import { AgentServiceDefinition, SpawnAgentRequest } from "../../src/gen/chidori/v1/agent.ts";
import { DaemonServiceDefinition } from "../../src/gen/chidori/v1/daemon.ts";
import { RunServiceDefinition, Until } from "../../src/gen/chidori/v1/run.ts";
import { HealthDefinition } from "../../src/gen/health/v1/health.ts";
import { stateDir } from "../../src/store/location.ts";
import { agent } from "../support/project.ts";

/** Keeps what it is sent as `add`, tells it when asked `seen`, throws on "boom" and ends on `quit`. */
export const COLLECTOR = agent(`
  const seen = [];
  for (;;) {
    const message = await chidori.receive(["add", "seen", "quit"]);
    if (message.name === "quit") return { seen, input };
    if (message.name === "seen") await chidori.reply(message, seen);
    else if (message.payload === "boom") throw new Error("it blew up");
    else seen.push(message.payload);
  }`);

export const HELLO = agent("return { hello: input.name ?? null };");
export const ASKS = agent(`return { colour: await chidori.input("Which colour?") };`);
export const WAITS = agent(`return (await chidori.signal("go")).payload;`);

export const NEVER = new AbortController().signal;

/** A gRPC client of the project's daemon: by its socket, or by `address`. */
export function grpc(project, address = `unix:${socketPath(stateDir(project.dir), CONTROL_SOCKET)}`, key?) {
  const connection = new Connection(address, key);
  onTestFinished(() => connection.close());
  const agents = connection.service(AgentServiceDefinition);
  const runs = connection.service(RunServiceDefinition);
  return {
    agents,
    runs,
    daemon: connection.service(DaemonServiceDefinition),
    health: connection.service(HealthDefinition),
    start: async (file, input = {}, more = {}) =>
      (await runs.startRun({ code: { file }, inputJson: JSON.stringify(input), until: Until.UNTIL_REST, ...more })).run,
    spawn: (file, name, more = {}) =>
      agents.spawnAgent({ ...SpawnAgentRequest.decode(new Uint8Array()), code: { file }, name, ...more }),
    send: (target, name, payload = null) => agents.send({ target, name, payloadJson: JSON.stringify(payload) }),
    ask: async (target, name) => JSON.parse((await agents.ask({ target, name, payloadJson: "" })).replyJson),
    run: async (target) => (await runs.getRun({ target, until: Until.UNTIL_UNSPECIFIED })).run,
    ended: async (target) => (await runs.getRun({ target, until: Until.UNTIL_END })).run,
    reaches: (name, status) => expect.poll(async () => (await agents.getAgent({ name })).agent.status).toBe(status),
  };
}

/** The daemon's log so far. */
export const logOf = (daemon) =>
  daemon.stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** A command failed with one line, and no stack. */
export function expectRefusal({ code, stderr }, pattern, exitCode = 1) {
  expect(stderr).toMatch(/^Error: .*\n$/);
  expect(stderr).toMatch(pattern);
  expect(code).toBe(exitCode);
}
