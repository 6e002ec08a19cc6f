import { chidori, run } from "chidori:agent";

function factorsOf(whole: number): number[] {
  if (!Number.isInteger(whole) || whole < 2) throw new RangeError(`${whole} has no prime factors`);
  for (let factor = 2; factor * factor <= whole; factor++) {
    if (whole % factor === 0) return [factor, ...factorsOf(whole / factor)];
  }
  return [whole];
}

run(async () => {
  for (;;) {
    const job = await chidori.receive<number>("factor");
    await chidori.reply(job, factorsOf(job.payload).join(" × "));
  }
});
