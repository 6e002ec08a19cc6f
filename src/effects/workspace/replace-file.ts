import { randomUUID } from "node:crypto";
import { chmod, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** Readers see the old text or the new. It is on disk when this resolves: replay will not write it again. */
export async function replaceFile(file: string, text: string, mode?: number): Promise<void> {
  const temporary = join(dirname(file), `.${randomUUID()}.tmp`);
  try {
    await writeFile(temporary, text, { flag: "wx", flush: true, mode });
    // The umask may have taken bits from the mode.
    if (mode !== undefined) await chmod(temporary, mode);
    await rename(temporary, file);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncDirectory(dirname(file));
}

export async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path);
  try {
    await directory.sync();
  } finally {
    await directory.close();
  }
}
