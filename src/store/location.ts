import { existsSync } from "node:fs";
import { join } from "node:path";

/** Where a project keeps its store, sockets and run directories. */
export const stateDir = (projectDir: string): string => join(projectDir, ".chidori");

export const storeFile = (stateDirectory: string): string => join(stateDirectory, "store", "data.mdb");

export const hasStoreIn = (stateDirectory: string): boolean => existsSync(storeFile(stateDirectory));

export const hasStore = (projectDir: string): boolean => hasStoreIn(stateDir(projectDir));
