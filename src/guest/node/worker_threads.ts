import { unsupportedMembers } from "./support/unsupported.ts";

export default {
  ...unsupportedMembers("worker_threads", "BroadcastChannel MessageChannel MessagePort receiveMessageOnPort Worker"),
  isMainThread: true,
  parentPort: null,
  threadId: 0,
  workerData: null,
};
