// Browser builds that ship no types. Each stands in for the Node module whose types it borrows.
declare module "buffer/index.js" {
  export * from "node:buffer";
}
declare module "whatwg-url" {
  export { URL, URLSearchParams } from "node:url";
}
declare module "@ungap/structured-clone" {
  export function serialize(value: unknown): unknown;
  export function deserialize(serialized: unknown): unknown;
}
declare module "events/events.js" {
  export { default } from "node:events";
}
declare module "util/util.js" {
  export { default } from "node:util";
}
declare module "path-browserify" {
  export { default } from "node:path";
}
declare module "unenv/node/internal/http/constants" {
  export { METHODS, STATUS_CODES } from "node:http";
}
