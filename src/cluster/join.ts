import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Control } from "../control/control.ts";
import type { Host } from "../control/host.ts";
import { ChidoriError } from "../errors.ts";
import { MEMBERSHIP } from "../store/reader.ts";
import { type ClusterOptions, checkName, Link, unreachable } from "./link.ts";
import { type Membership, newMembership } from "./membership.ts";
import { ClusterNode } from "./node.ts";

/** Makes a daemon a node, before it has woken any actor. With "leave", its store stops being one's. */
export async function joinCluster(
  host: Host,
  local: Control,
  options: ClusterOptions | "leave" | undefined,
  env: NodeJS.ProcessEnv,
): Promise<ClusterNode | undefined> {
  const stored = host.store.meta<Membership>(MEMBERSHIP);
  if (options === "leave") return void (await host.store.write((tx) => tx.setMeta(MEMBERSHIP, undefined)));
  const cluster = checkName("--cluster", options?.cluster ?? stored?.cluster ?? "default");
  if (!options || (stored && stored.cluster !== cluster)) {
    const cause = `This store belongs to the cluster ${stored?.cluster}, whose other nodes may be running its agents.`;
    throw new ChidoriError(
      "WRONG_STATE",
      cause,
      "Start it with that cluster's --nats, or pass --leave-cluster if the cluster is gone for good.",
    );
  }
  const node = checkName(
    "--node",
    options.node ??
      stored?.node ??
      `${hostname()
        .replace(/[^\w-].*/, "")
        .slice(0, 40)}-${randomUUID().slice(0, 4)}`,
  );
  const joining = new ClusterNode(host, local, await Link.open(options.nats, cluster, env, host.log));
  try {
    await joining.join(stored ? { ...stored, node } : newMembership(cluster, node));
  } catch (error) {
    await joining.close();
    throw unreachable(error);
  }
  return joining;
}
