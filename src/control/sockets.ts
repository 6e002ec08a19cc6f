export { socketPath } from "../actor/socket-path.ts";
export { hasStore, stateDir } from "../store/location.ts";
