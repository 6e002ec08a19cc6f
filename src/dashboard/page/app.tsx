import { render } from "preact";
import { useEffect } from "preact/hooks";
import type { Summary } from "../shapes.ts";
import { count } from "./format.ts";
import { handleShortcut } from "./keyboard.ts";
import { linkTo, linkToActor, useLocation, type View } from "./location.ts";
import { submitted } from "./parts/forms.tsx";
import { Icon } from "./parts/icon.tsx";
import { type Query, useLive } from "./server.ts";
import { applyTheme, toggleTheme } from "./theme.ts";
import { DeadLetters } from "./views/dead-letters.tsx";
import { Inbox } from "./views/inbox.tsx";
import { Overview } from "./views/overview.tsx";
import { Run } from "./views/run.tsx";
import { Runs } from "./views/runs.tsx";
import { SignIn } from "./views/sign-in.tsx";
import { Tree } from "./views/tree.tsx";

const TABS: { view: Exclude<View, "run">; title: string; badge?: (summary: Summary) => number | undefined }[] = [
  { view: "overview", title: "Overview" },
  { view: "tree", title: "Supervision" },
  { view: "runs", title: "Runs and agents" },
  { view: "inbox", title: "Inbox", badge: ({ counts }) => counts.paused },
  { view: "dead-letters", title: "Dead letters", badge: ({ deadLetters }) => deadLetters },
];

function App() {
  const { view, query } = useLocation();
  const { data: summary, failure } = useLive("summary");
  const tab = TABS.find((each) => each.view === (view === "run" ? "runs" : view));
  const place = `${view} ${query.target}`;
  useEffect(() => {
    document.title = [tab?.title, summary?.app, "Chidori"].filter(Boolean).join(" · ");
  }, [tab, summary?.app]);
  useEffect(() => void scrollTo(0, 0), [place]);

  if (failure?.status === 401) return <SignIn />;
  return (
    <div class="shell">
      <aside>
        <a class="brand" href={linkTo("overview")}>
          <img src="icon.svg" alt="" width="28" height="28" />
          <span>
            <b>Chidori</b>
            <small>{summary?.app}</small>
          </span>
        </a>
        <search>
          <form onSubmit={submitted(({ target = "" }) => location.assign(linkToActor(target.trim())))}>
            <input name="target" placeholder="Name or run id" aria-label="Go to a name or run id" required />
            <kbd>/</kbd>
          </form>
        </search>
        <nav class="views" aria-label="Views">
          {TABS.map((each) => {
            const badge = summary && each.badge?.(summary);
            return (
              <a key={each.view} href={linkTo(each.view)} aria-current={each === tab ? "page" : undefined}>
                <Icon name={each.view} />
                {each.title}
                {badge ? <span class={`badge ${each.view}`}>{count(badge)}</span> : null}
              </a>
            );
          })}
        </nav>
        <footer>
          <span class="connection" data-status={failure ? "failed" : "completed"} role="status">
            <i />
            {failure ? "Reconnecting" : "Live"}
          </span>
          <small>{summary && `v${summary.version}`}</small>
          <button type="button" class="quiet" onClick={toggleTheme} aria-label="Switch between light and dark">
            <Icon name="theme" />
          </button>
        </footer>
      </aside>
      <main key={place}>
        {failure && (
          <p class="problem" role="alert">
            {failure.message} What is shown may be out of date.
          </p>
        )}
        <Content view={view} query={query} summary={summary} />
      </main>
    </div>
  );
}

function Content({ view, query, summary }: { view: string; query: Query; summary: Summary | undefined }) {
  switch (view) {
    case "tree":
      return <Tree query={query} />;
    case "runs":
      return <Runs query={query} />;
    case "run":
      return <Run query={query} />;
    case "inbox":
      return <Inbox query={query} />;
    case "dead-letters":
      return <DeadLetters query={query} />;
    default:
      return <Overview query={query} summary={summary} />;
  }
}

applyTheme();
addEventListener("keydown", handleShortcut);
render(<App />, document.body);
