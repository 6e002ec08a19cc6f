import { chidori, run } from "chidori:agent";

run(({ notes }: { notes: string }) => chidori.prompt(`Write one paragraph from these notes:\n${notes}`));
