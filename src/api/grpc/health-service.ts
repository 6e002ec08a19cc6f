// The standard grpc.health.v1 service.
import { ChidoriError } from "../../errors.ts";
import { type HealthDefinition, HealthCheckResponse_ServingStatus as Status } from "../../gen/health/v1/health.ts";
import type { Rpcs } from "./rpc.ts";
import { watch } from "./watch.ts";

export function healthService(services: string[], healthy: () => boolean): Rpcs<typeof HealthDefinition> {
  const names = ["", ...services];
  const report = (service: string) => {
    if (!names.includes(service)) return { status: Status.SERVICE_UNKNOWN };
    return { status: healthy() ? Status.SERVING : Status.NOT_SERVING };
  };
  return {
    async check({ service }) {
      if (!names.includes(service)) throw new ChidoriError("NOT_FOUND", `There is no service ${service}.`);
      return report(service);
    },
    list: async () => ({ statuses: Object.fromEntries(names.map((name) => [name, report(name)])) }),
    watch: ({ service }, signal) => watch(async () => report(service), signal),
  };
}
