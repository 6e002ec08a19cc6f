import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { AwsClient } from "aws4fetch";
import { expect, onTestFinished, test } from "vitest";
import { openBackend } from "../../src/mirror/backend.ts";
import { needs } from "../support/programs.ts";
import { project } from "../support/project.ts";
import { keepsFiles, restoresAPausedRun } from "./scenarios.ts";

const KEY = { accessKeyId: "mirror", secretAccessKey: "mirror-secret" };
const PARTS = ["master", "volume", "filer", "s3"];
const PORT_FLAGS = PARTS.flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`]);

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** SeaweedFS on loopback, with a bucket called `runs`. */
async function seaweed(context) {
  const weed = needs(context, "weed");
  const credentials = [{ accessKey: KEY.accessKeyId, secretKey: KEY.secretAccessKey }];
  const identities = [{ name: "mirror", credentials, actions: ["Admin", "Read", "List", "Write"] }];
  const home = project({ "s3.json": JSON.stringify({ identities }) });
  const ports = await freePorts(PORT_FLAGS.length);
  const portOf = (flag) => ports[PORT_FLAGS.indexOf(flag)];
  const flags = `-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
    -master.volumeSizeLimitMB=64 -volume.max=32 -s3 -s3.config=s3.json -s3.port.iceberg=0`.split(/\s+/);
  const sockets = ["s3", "filer"].map((part) => `-${part}.localSocket=${home.path(`${part}.sock`)}`);
  const args = ["-logtostderr", "server", ...flags, ...sockets, ...PORT_FLAGS.map((flag) => `${flag}=${portOf(flag)}`)];
  const server = spawn(weed, args, { cwd: home.dir, env: { HOME: home.dir }, stdio: "ignore" });
  const exited = once(server, "exit");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await exited;
    // No flag moves these sockets.
    for (const part of PARTS)
      rmSync(`/tmp/seaweedfs-${part}-grpc-${portOf(`-${part}.port.grpc`)}.sock`, { force: true });
  });

  const endpoint = `http://127.0.0.1:${portOf("-s3.port")}`;
  const client = new AwsClient({ ...KEY, service: "s3", region: "us-east-1", retries: 0 });
  const put = async (path, body?) => (await client.fetch(endpoint + path, { method: "PUT", body })).status;
  await expect.poll(() => put("/runs"), { timeout: 60_000, interval: 250 }).toBeOneOf([200, 409]);
  // A new master takes one write, and then holds the rest for some 15 s while it warms up.
  for (const name of ["first", "second"])
    await expect.poll(() => put(`/runs/${name}`, name), { timeout: 60_000 }).toBe(200);
  return {
    CHIDORI_RUN_STORE_ENDPOINT: endpoint,
    AWS_ACCESS_KEY_ID: KEY.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEY.secretAccessKey,
  };
}

test("an S3 mirror keeps files, names a wrong key or bucket, and restores a paused run", {
  timeout: 240_000,
}, async (context) => {
  const env = await seaweed(context);
  await restoresAPausedRun({ ...env, CHIDORI_RUN_STORE: "s3://runs" });
  await keepsFiles({ ...env, CHIDORI_RUN_STORE: "s3://runs/my team/é/" });

  const wrongKey = await openBackend({ ...env, CHIDORI_RUN_STORE: "s3://runs", AWS_SECRET_ACCESS_KEY: "wrong" }, ".");
  await expect(wrongKey.folders()).rejects.toThrow("403 (SignatureDoesNotMatch");
  const wrongBucket = await openBackend({ ...env, CHIDORI_RUN_STORE: "s3://absent" }, ".");
  await expect(wrongBucket.folders()).rejects.toThrow("NoSuchBucket");
});
