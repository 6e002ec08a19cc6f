import { type ActorRecord, isSettled } from "../protocol/actor.ts";

const MOST_MAILBOXES = 10_000;
const MOST_MARKS = 64;
const MARK_EVERY_MS = 1000;

/** Messages up to `seq` that came after the mark before were first seen at `atMs`. */
type Mark = { seq: number; atMs: number };

/** The age and depth of unread mail, from commits alone. It takes mail to be read oldest first. */
export class Backlog {
  readonly #mailboxes = new Map<string, { marks: Mark[]; depth: number }>();

  saw({ id, status, mailCount, mailSeq, updatedAt }: ActorRecord): void {
    if (mailCount === 0 || isSettled(status)) return void this.#mailboxes.delete(id);
    const known = this.#mailboxes.get(id);
    if (!known && this.#mailboxes.size >= MOST_MAILBOXES) return;
    let marks = known?.marks.filter((mark) => mark.seq > mailSeq - mailCount) ?? [];
    const last = marks.at(-1);
    if (last && updatedAt - last.atMs < MARK_EVERY_MS) last.seq = mailSeq;
    else if (last?.seq !== mailSeq) marks.push({ seq: mailSeq, atMs: updatedAt });
    if (marks.length > MOST_MARKS) marks = halve(marks);
    this.#mailboxes.set(id, { marks, depth: mailCount });
  }

  worst(nowMs: number): { ageMs: number; depth: number } {
    const worst = { ageMs: 0, depth: 0 };
    for (const { marks, depth } of this.#mailboxes.values()) {
      worst.ageMs = Math.max(worst.ageMs, nowMs - (marks[0]?.atMs ?? nowMs));
      worst.depth = Math.max(worst.depth, depth);
    }
    return worst;
  }
}

/** Merges each pair, keeping the earlier time, so that an age is never understated. */
const halve = (marks: Mark[]): Mark[] =>
  marks.flatMap((mark, index) => (index % 2 ? [] : { seq: (marks[index + 1] ?? mark).seq, atMs: mark.atMs }));
