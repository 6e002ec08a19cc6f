import type { AgentOutput } from "./basics.ts";

export type WorkspaceFileStatus = "complete" | "writing" | "failed";

export type WorkspaceEntry = {
  /** Relative to the workspace root, with `/` separators. */
  path: string;
  status: WorkspaceFileStatus;
  /** In hex. `null` if the file was not written through this API, or was edited since. */
  sha256: string | null;
  bytes: number;
  language: string;
  attempt: number | null;
  /** An ISO time. */
  updatedAt: string | null;
};

export type WorkspaceManifest = {
  version: 1;
  /** Counts the changes. */
  manifestVersion: number;
  activeAttempt: number | null;
  files: Record<string, Omit<WorkspaceEntry, "path">>;
  deleted: Record<string, { attempt: number | null; reason: string | null }>;
};

export interface WorkspaceListOptions {
  /** Writes are atomic, so every file is complete either way. */
  completeOnly?: boolean;
}

export interface WorkspaceWriteOptions {
  /** Default: from the extension, else `"text"`. */
  language?: string;
}

/** Real UTF-8 files under the workspace root. Absolute paths, `..`, symlinks and `.chidori` reject. */
export interface WorkspaceHost {
  /** Every regular file at any depth, sorted, without dot-files and dot-directories. */
  list(options?: WorkspaceListOptions): Promise<WorkspaceEntry[]>;
  /** Rejects if the file is missing. */
  read(path: string): Promise<string>;
  /** Replaces the file atomically, and creates its directories. */
  write(path: string, content: string, options?: WorkspaceWriteOptions): Promise<WorkspaceEntry>;
  /** Also resolves for a missing file. */
  delete(path: string, reason?: string): Promise<null>;
  /** The same as `delete`. */
  remove(path: string, reason?: string): Promise<null>;
  /** The files that were written or deleted through this API. */
  manifest(): Promise<WorkspaceManifest>;
}

export interface TemplateOptions {
  /** Default: a source that ends in `.jinja` or `.j2` is a file. */
  source?: "file" | "inline";
}

export interface StateApi {
  workspace: WorkspaceHost;
  /** Renders a Jinja template: a file, by its path from the project root, or the text itself. */
  template(
    source: string,
    vars?: { readonly [name: string]: AgentOutput | undefined },
    options?: TemplateOptions,
  ): Promise<string>;
}

declare global {
  interface RequestInit {
    /** If a crash catches the request, reject with `outcome unknown` rather than send it again. */
    atMostOnce?: boolean;
  }
  /** A body that is a plain object is sent as JSON text. */
  function fetch(input: string | URL | Request, init: Omit<RequestInit, "body"> & { body: object }): Promise<Response>;
}
