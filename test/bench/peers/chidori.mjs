// Chidori: one chidorid with its defaults, driven over HTTP. The variants beside this file change only the way in.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { once } from 'node:events';
import { LOOPBACK, call, freePort, until } from './lib.mjs';

/** This file is run from a copy, so the checkout is the one that run.sh was started in. */
export const ROOT = (function find(dir) {
  if (fs.existsSync(`${dir}/bin/chidorid.js`)) return dir;
  if (dir === '/') throw new Error('Start run.sh inside a built checkout of Chidori.');
  return find(path.dirname(dir));
})(process.cwd());

const post = (url) => `Number(await (await fetch(${url}, { method: "POST", body: String(n) })).text())`;
const AGENTS = {
  chain: `
    let n = input.seed;
    for (let i = 0; i < input.steps; i++) {
      n = input.port ? ${post('`http://127.0.0.1:${input.port}/`')} : await chidori.step("next", () => n + 1);
    }
    return n;`,
  entity: `
    const total = { count: 0, sum: 0 };
    while (total.count < input.expected) {
      total.sum += (await chidori.signal("add")).payload;
      total.count++;
    }
    return total;`,
  open: 'await chidori.agents.spawn("entity.ts", { expected: input.expected }, { name: input.name });',
  total: 'return (await chidori.agents.join(input.name, { timeoutMs: 300_000 })).output;',
  parked: 'return (await chidori.step("mark", () => input.seed + 1)) + (await chidori.signal("wake")).payload;',
  interrupted: `
    let n = input.seed;
    for (const body of ["mark", "mark", "hang", "mark", "mark"]) n = ${post('`http://127.0.0.1:${input.port}/${body}`')};
    return n;`,
};

export default async function (host, flags = []) {
  const port = await freePort();
  for (const [name, body] of Object.entries(AGENTS)) {
    fs.writeFileSync(`${host.dir}/${name}.ts`, `import { chidori, run } from "chidori:agent";\nrun(async (input) => {${body}\n});\n`);
  }
  const mark = (file) => fs.appendFileSync(`${host.dir}/${file}`, '.');
  // Agents cannot touch files, so this does what the `mark` and `hang` bodies do.
  const steps = http.createServer(async (request, response) => {
    const [n] = await request.toArray();
    if (request.url === '/mark') mark('marks');
    else if (!fs.existsSync(`${host.dir}/crashed`)) return mark('hung');
    response.end(String(Number(n) + 1));
  }).listen(0, LOOPBACK);
  await once(steps, 'listening');

  function outputOf(session) {
    if (session.status !== 'completed') throw new Error(`${session.status}: ${session.error}`);
    return session.output;
  }
  const session = (name, input, id) => call(port, '/sessions', { agent: `${name}.ts`, input, session_id: id });

  return {
    async start() {
      const args = [`${ROOT}/bin/chidorid.js`, '--trusted', '--http', `${LOOPBACK}:${port}`, ...flags];
      host.spawn(process.execPath, args, { env: { CHIDORI_HTTP_ALLOW_HOSTS: LOOPBACK } });
      await until(() => call(port, '/health', undefined, 'GET'));
    },
    chain: async (id, seed, steps, port) => outputOf(await session('chain', { seed, steps, port }, id)),
    open: async (name, expected) => outputOf(await session('open', { name, expected })),
    send: (name, value) => call(port, `/agents/detached/${name}/send`, { name: 'add', payload: value }),
    total: async (name) => outputOf(await session('total', { name })),
    async park(id, seed) {
      const { status } = await session('parked', { seed }, id);
      if (status !== 'paused') throw new Error(`${id} is ${status}`);
      mark('marks');
    },
    wake: async (id, value) => outputOf(await call(port, `/sessions/${id}/signal`, { name: 'wake', payload: value })),
    async submit(id, seed) {
      // The request is answered only when the run ends, and the crash comes first.
      session('interrupted', { seed, port: steps.address().port }, id).catch(() => {});
      await until(() => call(port, `/sessions/${id}`, undefined, 'GET'));
    },
    result: async (id) => outputOf(await call(port, `/sessions/${id}`, undefined, 'GET')),
    close: () => steps.close().closeAllConnections(),
  };
}
