import type { Control } from "../../../control/control.ts";
import type { Admission } from "../../admission.ts";
import type { Streams } from "../stream/streams.ts";
import type { AgentFiles } from "./agent-files.ts";

/** What the session routes share. */
export interface SessionContext {
  control: Control;
  admission: Admission;
  streams: Streams;
  agentFiles: AgentFiles;
}
