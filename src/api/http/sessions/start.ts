// The routes that make a session.
import type { StartRequest } from "../../../control/control.ts";
import { newRunId } from "../../../ids.ts";
import { isObject, type Json } from "../../../protocol/json.ts";
import { journalsOf, rootOf } from "../../../records/index.ts";
import { forkOf } from "../../../replay/cut.ts";
import { type Fields, readFields } from "../body.ts";
import { Refusal } from "../refusal.ts";
import type { Routes } from "../router.ts";
import type { SessionContext } from "./context.ts";
import { sessionIdOf, sessionTarget, sessionView } from "./view.ts";

const SESSION_ID = /^[^/\p{Cc}]{1,256}$/u;

export function startRoutes({ control, admission, streams, agentFiles }: SessionContext): Routes {
  function requestOf(fields: Fields): StartRequest {
    const input = fields.requiredJson("input");
    const records = fields.array("replay_from");
    return {
      session: {
        id: chosenId(fields),
        profile: profileOf(fields),
        attempt: fields.integer("attempt_number", "attemptNumber") ?? attemptIn(input),
      },
      code: { file: agentFiles.choose(fields.string("agent")) },
      input,
      ...(records?.length ? journalsOf(input, records) : {}),
      until: "rest",
    };
  }

  return {
    "/sessions": {
      async POST({ request }) {
        const start = requestOf(await readFields(request));
        const run = await admission.withSlot(() => control.start(start));
        const session = await sessionView(control, run, start.input);
        return run.invalidInput ? { status: 400, body: { error: run.error, session } } : { status: 201, body: session };
      },
    },

    "/sessions/stream": {
      async POST({ request, response }) {
        const start = { ...requestOf(await readFields(request)), runId: newRunId() };
        await streams.start(start, await admission.acquire(), response);
        return undefined;
      },
    },

    "/sessions/*/replay": {
      async POST({ param }) {
        const image = await control.export({ target: sessionTarget(param) });
        const { record } = rootOf(image);
        const { request } = forkOf(image, Number.POSITIVE_INFINITY);
        const run = await admission.withSlot(() =>
          control.start({ ...request, approvals: record.approvals, until: "rest" }),
        );
        return {
          status: 201,
          body: { ...(await sessionView(control, run, request.input)), replayed_from: sessionIdOf(record) },
        };
      },
    },
  };
}

function chosenId(fields: Fields): string | undefined {
  const id = fields.string("session_id", "sessionId");
  if (!id?.trim()) return undefined;
  // These could not be told from other paths.
  if (SESSION_ID.test(id) && !["stream", ".", ".."].includes(id)) return id;
  throw new Refusal(400, '`session_id` must have at most 256 characters and no "/", and must not be "stream".');
}

function profileOf(fields: Fields): "untrusted" | "supervised" | undefined {
  const profile = fields.string("policy_profile", "policyProfile");
  if (profile === undefined || profile === "untrusted" || profile === "supervised") return profile;
  throw new Refusal(400, `Unknown policy profile "${profile}". Use "untrusted" or "supervised".`);
}

function attemptIn(input: Json): number | undefined {
  if (!isObject(input) || !isObject(input.generation)) return undefined;
  const attempt = input.generation.attemptNumber ?? input.generation.attempt_number;
  return typeof attempt === "number" && Number.isSafeInteger(attempt) ? attempt : undefined;
}
