// Chidori as a cluster of one, so that every commit also waits for its replica in a nats-server.
import chidori from './chidori.mjs';
import { LOOPBACK, freePort, listening } from './lib.mjs';

export default async function (host) {
  const port = await freePort();
  const peer = await chidori(host, ['--nats', `${LOOPBACK}:${port}`]);
  return {
    ...peer,
    async start() {
      host.spawn('nats-server', ['-js', '-a', LOOPBACK, '-p', port, '-sd', 'nats'], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
      await listening(port);
      await peer.start();
    },
  };
}
