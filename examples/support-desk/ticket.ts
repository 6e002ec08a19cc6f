export type Ticket = { id: number; subject: string; refundUsd?: number };

export type Status = "open" | "answered" | "refunded" | "declined";

/** What the ledger is told each time that a ticket moves on. */
export type Update = { id: number; subject: string; status: Status; note?: string };

export type Report = { open: Update[]; latest: Update[]; totals: Partial<Record<Status, number>> };

/** Waking replays the journal, so each service starts a new one after this many messages. */
export const MESSAGES_PER_JOURNAL = 500;
