/** The sfc32 generator. Journals depend on its exact output. Each `stream` of a seed is an unrelated sequence. */
export function seededRandom(seedHex: string, stream: number): () => number {
  const word = (index: number): number => Number.parseInt(seedHex.slice(index * 8, index * 8 + 8), 16) | 0;
  let a = word(0);
  let b = word(1) ^ stream;
  let c = word(2);
  let counter = word(3);
  const next = (): number => {
    const result = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    return result;
  };
  for (let round = 0; round < 15; round++) next();
  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}
