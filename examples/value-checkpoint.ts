// `step` records what a computation gave, so a resumed run does not compute it again:
//
//   chidori run examples/value-checkpoint.ts -i limit=20000000     # press Ctrl-C at the question
//   chidori resume examples/value-checkpoint.ts <run_id>           # asks again at once
import { chidori, run } from "chidori:agent";

function primesBelow(limit: number) {
  const composite = new Uint8Array(limit);
  let count = 0;
  let largest: number | null = null;
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    count++;
    largest = n;
    for (let multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return { count, largest };
}

run(async (input: { limit?: string }) => {
  const limit = Number(input.limit ?? 1_000_000);
  const primes = await chidori.step("sieve", () => primesBelow(limit));
  const answer = await chidori.input(`Found ${primes.count} primes. Include the largest?`, { default: "yes" });
  return answer === "yes" ? primes : { count: primes.count };
});
