/** How many requests a mirror is sent at once. */
export const AT_ONCE = 32;

/** Like `Promise.all` over a `map`, a batch at a time. */
export async function inBatches<T, R>(items: readonly T[], action: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += AT_ONCE) {
    results.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(action))));
  }
  return results;
}
