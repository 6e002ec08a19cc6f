// Chidori through gRPC, with one unary call for each run and message.
import chidori, { ROOT } from './chidori.mjs';
import { LOOPBACK, freePort } from './lib.mjs';

const { Connection } = await import(`${ROOT}/src/api/grpc/client.ts`);
const { AgentServiceDefinition } = await import(`${ROOT}/src/gen/chidori/v1/agent.ts`);
const { RunServiceDefinition, Until } = await import(`${ROOT}/src/gen/chidori/v1/run.ts`);

const unary = (runs, agents) => ({
  startRun: (request) => runs.startRun(request),
  send: (target, payloadJson) => agents.send({ target, name: 'add', payloadJson }),
});

export default async function (host, calls = unary) {
  const address = `${LOOPBACK}:${await freePort()}`;
  const peer = await chidori(host, ['--grpc', address]);
  const connection = new Connection(address);
  const closing = new AbortController();
  const { startRun, send } = calls(connection.service(RunServiceDefinition), connection.service(AgentServiceDefinition), closing.signal);
  return {
    ...peer,
    async chain(sessionId, seed, steps, port) {
      const { run } = await startRun({ code: { file: 'chain.ts' }, inputJson: JSON.stringify({ seed, steps, port }), sessionId, until: Until.UNTIL_REST });
      return JSON.parse(run.outputJson);
    },
    send: (target, value) => send(target, String(value)),
    close() {
      closing.abort();
      connection.close();
      peer.close();
    },
  };
}
