// Chidori through gRPC's streams: one for all runs, which batches the starts of one turn of the event loop, and one
// for each entity. Each caller still awaits its own answer.
import { PassThrough } from 'node:stream';
import grpc from './chidori-grpc.mjs';

/** Opens a stream, hands each response to `hear`, and returns what to write the requests to. */
function duplex(open, hear) {
  const requests = new PassThrough({ objectMode: true });
  (async () => {
    for await (const response of open(requests)) hear(response);
  })();
  return requests;
}

export default (host) => grpc(host, (runs, agents, signal) => {
  const started = new Map();
  const entities = new Map();
  let [stream, starts, lastTag] = [undefined, [], 0];
  return {
    startRun(start) {
      stream ??= duplex((requests) => runs.startRuns(requests, signal), ({ results }) => {
        for (const result of results) started.get(result.tag)(result, started.delete(result.tag));
      });
      if (starts.push({ tag: ++lastTag, start }) === 1) setImmediate(() => stream.write({ starts: starts.splice(0) }));
      return new Promise((resolve) => started.set(lastTag, resolve));
    },
    send(target, payloadJson) {
      if (!entities.has(target)) {
        const waiting = [];
        entities.set(target, [waiting, duplex((requests) => agents.sendStream(requests, signal), () => waiting.shift()())]);
      }
      const [waiting, requests] = entities.get(target);
      requests.write({ target, name: 'add', messages: [{ payloadJson }] });
      return new Promise((resolve) => waiting.push(resolve));
    },
  };
});
