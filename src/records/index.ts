// A run as clients see it: its call records, snapshot manifest, holdings and branches. All of it is pure.
export { branchesOf } from "./branches.ts";
export { type Holdings, holdingsOf, spawnedAgentsOf } from "./holdings.ts";
export { rootOf } from "./image.ts";
export { journalOf, journalsOf } from "./journal-of.ts";
export { type SnapshotManifest, snapshotManifestOf } from "./manifest.ts";
export type { CallRecord } from "./record.ts";
export { Recorder, RunRecorder, recordsOf } from "./recorder.ts";
