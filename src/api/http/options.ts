import type { Control } from "../../control/control.ts";
import type { Manifest } from "../../manifest/manifest.ts";
import type { Address, Tls } from "../access.ts";
import type { Admission } from "../admission.ts";

export interface HttpApiOptions {
  control: Control;
  env: NodeJS.ProcessEnv;
  /** The project directory. */
  dir: string;
  /** The caller has put its host to `assertMayBind`. */
  address: Address;
  tls?: Tls | undefined;
  /** The absolute path of the default agent of sessions and event requests. */
  agent?: string | undefined;
  /** Pass one to share its slots with another listener. */
  admission?: Admission;
  /** Whether the daemon takes work. */
  healthy(): boolean;
  /** Read at each request, so a reload needs no word to the server. */
  manifest(): Manifest | undefined;
  /** Served at `/metrics`, behind the key. */
  metrics?: (() => Promise<{ contentType: string; text: string }>) | undefined;
  log(level: "info" | "warn" | "error", text: string, fields?: object): void;
}
