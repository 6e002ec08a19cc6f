// What a run leaves behind when it leaves its store, and what it is given when it enters another.
import { isAbsolute, join, relative, sep } from "node:path";
import { hashOf } from "../hash.ts";
import type { ActorRecord, Question, ReplyTo, RunImage, Watcher } from "../protocol/actor.ts";
import { programOf, readerOf, rootOf, settingsOf } from "../records/image.ts";
import { objectsOf } from "../store/objects.ts";

export interface Location {
  root: string;
  cwd: string;
  workspaceRoot: string;
}

/** Where a run in a run directory is: nowhere in particular. */
export const NOWHERE: Location = { root: ".", cwd: ".", workspaceRoot: "." };

/**
 * The run as it would be at `to`, with no driver, no approval and no tie to any actor outside it. Anyone can have
 * written a run directory, so it must not choose which files are reachable or what is allowed. Its policies stay, as
 * the driver's own applies as well and the stricter wins.
 */
export function relocate(image: RunImage, to: Location): RunImage {
  const objects: RunImage["objects"] = {};
  const read = readerOf(image.objects);
  const ids = new Set(image.actors.map(({ record }) => record.id));
  const inside = (tie: ReplyTo | Watcher) => "id" in tie && ids.has(tie.id) && !("driver" in tie);
  const { workspaceRoot } = settingsOf(image, rootOf(image).record);

  const keep = (value: object): string => {
    const text = JSON.stringify(value);
    const address = hashOf(text);
    objects[address] = text;
    return address;
  };
  const moved = new Map<string, string>();
  const moveProgram = (from: string): string => {
    const known = moved.get(from);
    if (known) return known;
    const program = programOf(image, from);
    for (const address of objectsOf(program)) objects[address] = read(address);
    const address = keep({ ...program, root: to.root, cwd: to.cwd });
    moved.set(from, address);
    return address;
  };
  const moveSettings = (actor: ActorRecord): string => {
    const settings = settingsOf(image, actor);
    const below = relative(workspaceRoot, settings.workspaceRoot);
    const escapes = isAbsolute(below) || below.split(sep)[0] === "..";
    return keep({ ...settings, workspaceRoot: join(to.workspaceRoot, escapes ? "" : below) });
  };

  const actors = image.actors.map(({ record, entries, mail }) => ({
    record: {
      ...record,
      // A name belongs to a project, so a detached agent goes on elsewhere as a plain run.
      ...(record.id === record.root && { kind: "run" as const, name: undefined }),
      session: record.session?.profile && { profile: record.session.profile },
      program: moveProgram(record.program),
      nextProgram: record.nextProgram && moveProgram(record.nextProgram),
      formerPrograms: record.formerPrograms?.map((former) => ({ ...former, program: moveProgram(former.program) })),
      settings: moveSettings(record),
      driver: "",
      resident: false,
      approvals: undefined,
      questions: record.questions.map(withoutDetails),
      supervisor: ids.has(record.supervisor ?? "") ? record.supervisor : undefined,
      watchers: record.watchers?.filter(inside),
      owed: record.owed?.filter(inside),
      borrowers: record.borrowers?.filter((id) => ids.has(id)),
      fork: record.fork?.ids.every((id) => ids.has(id)) ? record.fork : undefined,
      budgets: record.budgets?.filter((id) => ids.has(id)),
    },
    entries,
    mail: mail.map((message) =>
      message.replyTo && !inside(message.replyTo) ? { ...message, replyTo: undefined } : message,
    ),
  }));
  return { actors, objects };
}

const withoutDetails = (question: Question): Question =>
  question.kind === "input" ? { ...question, details: undefined } : question;
