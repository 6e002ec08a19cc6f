import { execFileSync } from "node:child_process";
import { nkeys } from "nats";
import { describe, expect, test } from "vitest";
import { needs } from "../support/programs.ts";
import { agent, project } from "../support/project.ts";
import { hasNats, natsServers, node } from "./cluster.ts";

const files = { "one.ts": agent(`return 1;`) };

async function expectToWork(url, env?) {
  const { http, process } = await node("a", url, files, [], env);
  expect((await http("/sessions", { agent: "one.ts", input: {} }))[1].output).toBe(1);
  return process.stdout;
}

/** A JWT as `nsc` makes them. */
function jwt(issuer, subject, nats) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } };
  const text = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
  return `${text}.${Buffer.from(issuer.sign(Buffer.from(text))).toString("base64url")}`;
}

describe.skipIf(!hasNats)("a node signs in to NATS", () => {
  test("with a user and password over TLS, and logs neither", async (context) => {
    const { dir, path } = project();
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1`;
    execFileSync(needs(context, "openssl"), request.split(" "), { cwd: dir, stdio: "ignore" });
    const tls = ["--tls", "--tlscert", path("cert.pem"), "--tlskey", path("key.pem")];
    const { url } = await natsServers(1, ["-js", "--user", "ada", "--pass", "p@ss word", ...tls]);
    const signed = url.replace("nats://", `tls://ada:${encodeURIComponent("p@ss word")}@`);
    expect(await expectToWork(signed, { CHIDORI_NATS_CA: path("cert.pem") })).not.toMatch(/ss( |%20)word/);
  });

  test("with a credentials file", async () => {
    const [operator, system, account, user] = ["Operator", "Account", "Account", "User"].map((kind) =>
      nkeys[`create${kind}`](),
    );
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const limits = { ...unlimited, conn: -1, wildcards: true, imports: -1, exports: -1 };
    const storage = { disk_storage: -1, mem_storage: -1, streams: -1, consumer: -1 };
    const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
    const { path } = project({
      "nats.conf": JSON.stringify({
        operator: jwt(operator, operator, { type: "operator" }),
        system_account: system.getPublicKey(),
        resolver: "MEMORY",
        resolver_preload: {
          [system.getPublicKey()]: jwt(operator, system, { type: "account", limits }),
          [account.getPublicKey()]: jwt(operator, account, { type: "account", limits: { ...limits, ...storage } }),
        },
      }),
      "user.creds":
        block("NATS USER JWT", jwt(account, user, { type: "user", ...unlimited })) +
        block("USER NKEY SEED", Buffer.from(user.getSeed()).toString()),
    });
    const { url } = await natsServers(1, ["-js", "-c", path("nats.conf")]);
    await expectToWork(url, { CHIDORI_NATS_CREDS: path("user.creds") });
  });
});
