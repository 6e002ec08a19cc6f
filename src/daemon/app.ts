import type { Service } from "../control/open.ts";
import type { Secrets } from "../effects/secrets.ts";
import { messageOf } from "../errors.ts";
import type { Manifest } from "../manifest/manifest.ts";
import type { Log } from "../telemetry/log.ts";

/** The manifest in force, and the change from one to the next. */
export class App {
  manifest: Manifest | undefined;
  readonly #read: () => Promise<Manifest | undefined>;
  readonly #secrets: Secrets;
  readonly #log: Log;
  #service: Service | undefined;
  #applied: { close(): void } | undefined;
  /** Reloads take turns. */
  #reloading = Promise.resolve();

  constructor(read: () => Promise<Manifest | undefined>, secrets: Secrets, log: Log) {
    this.#read = read;
    this.#secrets = secrets;
    this.#log = log;
  }

  /** Must come before the service opens, since that wakes agents which hold the placeholders. */
  declareSecrets(manifest: Manifest | undefined): void {
    this.#secrets.declare(
      manifest?.secrets.map(({ key, value, hosts }) => ({ key, value, allowedHosts: hosts })) ?? [],
    );
  }

  async start(manifest: Manifest | undefined, service: Service): Promise<void> {
    this.#service = service;
    await this.#apply(manifest, service);
  }

  reload(): Promise<void> {
    this.#reloading = this.#reloading.then(async () => {
      const service = this.#service;
      if (!service) return;
      try {
        const manifest = await this.#read();
        this.declareSecrets(manifest);
        await this.#apply(manifest, service);
        this.#log("info", manifest ? `Reloaded ${manifest.file}` : "There is no manifest to reload");
      } catch (error) {
        this.declareSecrets(this.manifest);
        this.#log("error", `Refused the new manifest, and kept the old one: ${messageOf(error)}`);
      }
    });
    return this.#reloading;
  }

  async close(): Promise<void> {
    this.#service = undefined;
    await this.#reloading;
    this.#applied?.close();
  }

  async #apply(manifest: Manifest | undefined, service: Service): Promise<void> {
    const { applyManifest } = await import("../manifest/apply.ts");
    const applied = await applyManifest(manifest, service, this.#log);
    this.#applied?.close();
    this.#applied = applied;
    this.manifest = manifest;
  }
}
