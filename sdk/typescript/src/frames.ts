export interface Frame {
  id: string | undefined;
  event: string;
  data: string;
}

/** Reads server-sent events. Leaving the loop early closes the connection. */
export async function* framesOf(response: Response): AsyncGenerator<Frame> {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let id: string | undefined;
  let event = "message";
  let data: string[] = [];
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        const [, field, value = ""] = /^([^:\r]*):? ?([^\r]*)/.exec(line) ?? [];
        if (field === "id") id = value;
        else if (field === "event") event = value;
        else if (field === "data") data.push(value);
        else if (line === "" || line === "\r") {
          if (data.length > 0) yield { id, event, data: data.join("\n") };
          event = "message";
          data = [];
        }
      }
    }
  } finally {
    // Cancelling a stream that has failed rejects with the failure that the caller already has.
    await reader.cancel().catch(() => {});
  }
}
