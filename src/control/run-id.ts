export { newRunId } from "../ids.ts";
