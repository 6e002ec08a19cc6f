import type { RunEvent } from "../../src/actor/events.ts";
import type { PromptEvent } from "../../src/effects/effect.ts";
import { printable } from "../runs/lines.ts";
import { paint, print, say, warn } from "../support/output.ts";

const label = () => paint("bold", "assistant> ");

/** Shows one turn's reply as it is written. */
export class ReplyPrinter {
  /** The stream whose line is open. Others that overlap it are not shown. */
  #open: string | undefined;
  #streamed = "";

  readonly show = (event: RunEvent): void => {
    if (event.type === "prompt") this.#stream(event.event);
    else if (event.type === "warning") warn(event.text);
    else for (const entry of event.entries) if (entry.is === "print") say(entry.text);
  };

  /** The agent has the last word: it may have reworded the model's reply, or not asked a model at all. */
  finish(reply: string | undefined): void {
    this.#endLine();
    if (reply !== undefined && (reply !== this.#streamed || reply === "")) print(label() + printable(reply));
  }

  #stream(event: PromptEvent): void {
    // A prompt labelled as a draft or as progress is not the reply.
    if ((event.prompt_type ?? "final") !== "final" || (this.#open ?? event.stream_id) !== event.stream_id) return;
    if (event.type !== "prompt_delta") this.#endLine();
    else if (event.delta !== "") {
      if (this.#open === undefined) {
        process.stdout.write(label());
        this.#streamed = "";
      }
      this.#open = event.stream_id;
      this.#streamed += event.delta;
      process.stdout.write(printable(event.delta));
    }
  }

  #endLine(): void {
    if (this.#open !== undefined) print("");
    this.#open = undefined;
  }
}
