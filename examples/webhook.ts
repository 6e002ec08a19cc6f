// Posts an event to a webhook, and tries again while the receiver is down.
//
//   chidori run examples/webhook.ts -i url=https://hooks.example.com/deploys -i text="v2 is live"
//
// Chidori asks before the request leaves. If the process dies while it is under way, `chidori resume` sends it again
// with the same Idempotency-Key; once it has been answered, it is never sent again.
import { chidori, run } from "chidori:agent";

run(async ({ url, text }: { url: string; text: string }) => {
  const body = JSON.stringify({ text, sentAt: new Date().toISOString() });
  const post = async () => {
    const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
    if (response.status === 429 || response.status >= 500) throw new Error(`The webhook answered ${response.status}.`);
    return response;
  };

  const response = await chidori.util.retry(post, { attempts: 4, delayMs: 250, backoff: "exponential" });
  return { delivered: response.ok, status: response.status };
});
