import type {
  CallRecord,
  CheckpointBody,
  Json,
  PendingApproval,
  SessionStatus,
  SessionView,
  SnapshotManifest,
} from "./wire.ts";

export interface StoredCheckpoint {
  session_id: string;
  input: Json;
  call_log: CallRecord[];
  snapshot_manifest?: SnapshotManifest;
}

/** A run's input and calls: all that it takes to replay the run with no call to a provider. */
export class Checkpoint {
  readonly sessionId: string;
  readonly input: Json;
  readonly callLog: CallRecord[];
  readonly snapshotManifest: SnapshotManifest | null;

  constructor(sessionId: string, input: Json, callLog: CallRecord[], snapshotManifest: SnapshotManifest | null = null) {
    this.sessionId = sessionId;
    this.input = input;
    this.callLog = callLog;
    this.snapshotManifest = snapshotManifest;
  }

  toJSON(): StoredCheckpoint {
    const stored = { session_id: this.sessionId, input: this.input, call_log: this.callLog };
    return this.snapshotManifest ? { ...stored, snapshot_manifest: this.snapshotManifest } : stored;
  }

  static fromJSON(data: StoredCheckpoint): Checkpoint {
    return new Checkpoint(data.session_id, data.input, data.call_log, data.snapshot_manifest);
  }
}

/** What a session needs of the client that it came from. */
interface Source {
  getCheckpoint(id: string): Promise<CheckpointBody>;
  replay(checkpoint: Checkpoint): Promise<Session>;
}

/** A session as it was when the server answered. */
export class Session {
  readonly id: string;
  /** What the `chidori` command calls it. */
  readonly runId: string;
  readonly status: SessionStatus;
  readonly input: Json;
  readonly output: Json;
  readonly error: string | null;
  readonly pendingPrompt: string | null;
  readonly pendingDetails: string | null;
  readonly pendingSignalName: string | null;
  readonly pendingSignalNames: string[];
  readonly pendingSignalDeadline: string | null;
  readonly pendingApproval: PendingApproval | null;
  /** Empty until `checkpoint()` has fetched it. */
  callLog: CallRecord[] = [];
  /** Null until `checkpoint()` has fetched it. */
  snapshotManifest: SnapshotManifest | null = null;
  readonly #source: Source;

  constructor(view: SessionView, source: Source) {
    this.id = view.id;
    this.runId = view.run_id;
    this.status = view.status;
    this.input = view.input;
    this.output = view.output;
    this.error = view.error;
    this.pendingPrompt = view.pending_prompt;
    this.pendingDetails = view.pending_details;
    this.pendingSignalName = view.pending_signal_name;
    this.pendingSignalNames = view.pending_signal_names;
    this.pendingSignalDeadline = view.pending_signal_deadline;
    this.pendingApproval = view.pending_approval;
    this.#source = source;
  }

  get ok(): boolean {
    return this.status === "completed";
  }

  async checkpoint(): Promise<Checkpoint> {
    if (!this.snapshotManifest) {
      ({ call_log: this.callLog, snapshot_manifest: this.snapshotManifest } = await this.#source.getCheckpoint(
        this.id,
      ));
    }
    return new Checkpoint(this.id, this.input, this.callLog, this.snapshotManifest);
  }

  /** Runs the agent again as a new session, answering its calls from this one's records. */
  async replay(): Promise<Session> {
    return this.#source.replay(await this.checkpoint());
  }
}
