import { submitted } from "../parts/forms.tsx";
import { hasKey, setKey } from "../server.ts";

export const SignIn = () => (
  <main class="sign-in">
    <form class="card" onSubmit={submitted(({ key = "" }) => setKey(key.trim()))}>
      <img src="icon.svg" alt="" width="40" height="40" />
      <h1>This daemon needs a key</h1>
      <p class="muted">
        Enter one from its <code>CHIDORI_API_KEY</code>. It is kept until you close this tab.
      </p>
      <input
        name="key"
        type="password"
        aria-label="API key"
        placeholder="API key"
        pattern="[ -~]+"
        required
        autofocus
      />
      {hasKey() && (
        <p class="problem" role="alert">
          The daemon refused that key.
        </p>
      )}
      <button type="submit" class="primary">
        Open the dashboard
      </button>
    </form>
  </main>
);
