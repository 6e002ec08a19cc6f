// What a person does to a run. All of it also works with no daemon, on the store.
import type { Rpcs } from "../../src/api/grpc/rpc.ts";
import { ChidoriError } from "../../src/errors.ts";
import { type Run, RunServiceDefinition, Until } from "../../src/gen/chidori/v1/run.ts";
import { type ActorStatus, isSettled } from "../../src/protocol/actor.ts";
import { hasStore } from "../../src/store/location.ts";
import { readPayload } from "../support/input.ts";
import { print, say } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { printFields } from "../support/table.ts";
import { dollars, FROM_CLI, findDaemon, type RemoteFlags, shellWord, show } from "./remote.ts";
import { runJson } from "./runs.ts";

type Runs = Rpcs<typeof RunServiceDefinition>;

const until = Until.UNTIL_ACCEPTED;

export const answer = (target: string, text: string, flags: RemoteFlags & { id?: string }) =>
  steer(flags, `Answered ${target}.`, (runs) => runs.answer({ target, text, questionId: flags.id, until }));

export const approve = (target: string, { deny = false, ...flags }: RemoteFlags & { id?: string; deny?: boolean }) =>
  steer(flags, `${deny ? "Denied" : "Approved"} the call of ${target}.`, (runs) =>
    runs.approve({ target, deny, questionId: flags.id, until }),
  );

export async function signal(target: string, name: string, payload: string | undefined, flags: RemoteFlags) {
  const payloadJson = JSON.stringify(await readPayload(payload));
  const request = { target, name, payloadJson, fromJson: FROM_CLI, until };
  await steer(flags, `Delivered ${name} to ${target}.`, (runs) => runs.signal(request), { delivered: true });
}

export const cancel = (target: string, flags: RemoteFlags & { reason?: string }) =>
  steer(flags, `Cancelled ${target}.`, (runs) => runs.cancelRun({ target, reason: flags.reason }));

export async function budget(target: string, flags: RemoteFlags & { usd?: number; tokens?: number }): Promise<void> {
  const daemon = await findDaemon(flags);
  const act = (runs: Runs) => runs.budget({ target, limits: flags });
  const budget = await (daemon ? act(daemon.service(RunServiceDefinition)) : onStore(flags, act));
  const { spentUsd, spentTokens, limitUsd, limitTokens } = budget;
  show(flags, { spentUsd, spentTokens, limitUsd: limitUsd ?? null, limitTokens: limitTokens ?? null }, () =>
    printFields({
      Cost: `${dollars(spentUsd)}${limitUsd === undefined ? ", with no limit" : ` of ${dollars(limitUsd)}`}`,
      Tokens: `${spentTokens}${limitTokens === undefined ? ", with no limit" : ` of ${limitTokens}`}`,
    }),
  );
}

async function steer(flags: RemoteFlags, done: string, act: (runs: Runs) => Promise<{ run?: Run }>, extra = {}) {
  const daemon = await findDaemon(flags);
  const { run } = await (daemon ? act(daemon.service(RunServiceDefinition)) : onStore(flags, act));
  if (!run) return;
  show(flags, { ...extra, ...runJson(run) }, () => print(done));
  if (isSettled(run.status as ActorStatus) || run.live || (run.resident && daemon)) return;
  const where = flags.dir ? ` --dir ${shellWord(flags.dir)}` : "";
  if (run.resident) say(`No daemon is running. It goes on when you start one: chidorid${where}`);
  else say(`To carry the run on: chidori resume ${run.runId.split("/")[0]}${where}`);
}

/** The daemon's own handlers, over a service that only writes to the store and rings the run's driver. */
async function onStore<T>(flags: RemoteFlags, act: (runs: Runs) => Promise<T>): Promise<T> {
  const dir = findProject({ dir: flags.dir });
  if (!hasStore(dir)) {
    throw new ChidoriError("NOT_FOUND", `There are no runs in ${dir}.`, "Name the project's directory with --dir.");
  }
  const [{ openService }, { runService }, { PROFILES }] = await Promise.all([
    import("../../src/control/open.ts"),
    import("../../src/api/grpc/run-service.ts"),
    import("../../src/effects/policy.ts"),
  ]);
  const service = await openService({ dir, role: "foreground", env: process.env, policy: PROFILES.untrusted });
  try {
    return await act(runService(service.control, service.store, { admit: (work) => work() }));
  } finally {
    await service.close(0);
  }
}
