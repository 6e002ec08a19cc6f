import { hash } from "node:crypto";

/** The address of a text in the store and in run directories. */
export const hashOf = (text: string): string => hash("sha256", text, "hex");
