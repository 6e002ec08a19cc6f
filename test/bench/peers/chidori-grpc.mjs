// Chidori through gRPC, with one unary call for each run and message. For the `runs`, `latency`, `steps` and
// `messages` workloads.
import chidori, { ROOT } from './chidori.mjs';
import { LOOPBACK, freePort } from './lib.mjs';

const { Connection } = await import(`${ROOT}/src/api/grpc/client.ts`);
const { AgentServiceDefinition } = await import(`${ROOT}/src/gen/chidori/v1/agent.ts`);
const { RunServiceDefinition } = await import(`${ROOT}/src/gen/chidori/v1/run.ts`);

export default async function (host) {
  const address = `${LOOPBACK}:${await freePort()}`;
  const peer = await chidori(host, ['--grpc', address]);
  const connection = new Connection(address);
  const [runs, agents] = [RunServiceDefinition, AgentServiceDefinition].map((service) => connection.service(service));
  return {
    ...peer,
    async chain(id, seed, steps, port) {
      const { run } = await runs.startRun({ code: { file: 'chain.ts' }, inputJson: JSON.stringify({ seed, steps, port }), sessionId: id });
      return JSON.parse(run.outputJson);
    },
    send: (target, value) => agents.send({ target, name: 'add', payloadJson: String(value) }),
    close() {
      connection.close();
      peer.close();
    },
  };
}
