import { existsSync } from "node:fs";
import { join } from "node:path";

/** Where a project keeps its store, sockets and run directories. */
export const stateDir = (projectDir: string): string => join(projectDir, ".chidori");

export const storeFile = (stateDirectory: string): string => join(stateDirectory, "store", "data.mdb");

export const hasStore = (projectDir: string): boolean => existsSync(storeFile(stateDir(projectDir)));
