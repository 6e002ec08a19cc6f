// Chidori through gRPC's streams: one for all runs, and one for each entity. Each caller still awaits its own answer.
import { EventEmitter, on } from 'node:events';
import grpc from './chidori-grpc.mjs';

/** Opens a stream, and returns a function that sends on it and resolves the response that `keyOf` matches. */
function pipeline(open, keyOf) {
  const emitter = new EventEmitter();
  const requests = on(emitter, 'request');
  const waiting = new Map();
  let [sent, received] = [0, 0];
  (async () => {
    for await (const response of open((async function* () {
      for await (const [request] of requests) yield request;
    })())) {
      const key = keyOf(response, ++received);
      waiting.get(key)(response);
      waiting.delete(key);
    }
  })();
  return (request) => new Promise((resolve) => {
    waiting.set(++sent, resolve);
    emitter.emit('request', request(sent));
  });
}

export default (host) => grpc(host, (runs, agents, signal) => {
  let starts;
  const entities = new Map();
  return {
    startRun(start) {
      starts ??= pipeline((requests) => runs.startRuns(requests, signal), ({ tag }) => tag);
      return starts((tag) => ({ tag, start }));
    },
    send(target, payloadJson) {
      if (!entities.has(target)) entities.set(target, pipeline((requests) => agents.sendStream(requests, signal), (_, nth) => nth));
      return entities.get(target)(() => ({ target, name: 'add', messages: [{ payloadJson }] }));
    },
  };
});
