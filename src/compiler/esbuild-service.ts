let users = 0;

/** esbuild works in a child process, which would otherwise stay for the life of the daemon. */
export async function withEsbuild<T>(work: () => Promise<T>): Promise<T> {
  const esbuild = await import("esbuild");
  users++;
  try {
    return await work();
  } finally {
    if (--users === 0) await esbuild.stop();
  }
}
