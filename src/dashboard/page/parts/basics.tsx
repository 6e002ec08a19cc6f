// Small pieces that every view uses.
import type { ComponentChildren } from "preact";
import { age } from "../format.ts";
import { linkTo, type View } from "../location.ts";
import type { Live, Query } from "../server.ts";

type Children = { children?: ComponentChildren };

export const Status = ({ status }: { status: string }) => (
  <span class="status" data-status={status}>
    <i />
    {status}
  </span>
);

export function Ago({ atMs }: { atMs: number }) {
  const at = new Date(atMs);
  return (
    <time dateTime={at.toISOString()} title={at.toLocaleString()}>
      {age(Date.now() - atMs)} ago
    </time>
  );
}

export const Heading = ({ title, children }: { title: ComponentChildren } & Children) => (
  <header class="heading">
    <h1>{title}</h1>
    <div class="tools">{children}</div>
  </header>
);

export const Card = ({ title, aside, children }: { title?: string; aside?: ComponentChildren } & Children) => (
  <section class="card" aria-label={title}>
    {title && (
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
    )}
    {children}
  </section>
);

export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;

export const Block = ({ title, text, bad }: { title?: string; text: string | undefined; bad?: boolean }) =>
  text === undefined ? null : (
    <div class="block">
      {title && <h3>{title}</h3>}
      <pre class={bad ? "bad" : undefined}>{text}</pre>
    </div>
  );

/** Draws a reading once it is there. An unreachable daemon is reported once, by the shell. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => ComponentChildren }) {
  const { data, failure } = live;
  if (failure && ![0, 401, 503].includes(failure.status)) return <p class="problem">{failure.message}</p>;
  return <>{data ? children(data) : <Empty>Loading…</Empty>}</>;
}

/** Links that set one key of the query. The first is the default. */
export function Choice(props: { view: View; query: Query; name: string; options: string[] }) {
  const { view, query, name, options } = props;
  return (
    <nav class="choice" aria-label={name}>
      {options.map((option) => (
        <a
          key={option}
          href={linkTo(view, { ...query, after: undefined, [name]: option })}
          aria-current={option === (query[name] ?? options[0]) ? "true" : undefined}
        >
          {option}
        </a>
      ))}
    </nav>
  );
}

export const Pager = ({ view, query, next }: { view: View; query: Query; next: string | undefined }) =>
  query.after || next ? (
    <nav class="pager" aria-label="Pages">
      {query.after && <a href={linkTo(view, { ...query, after: undefined })}>← First page</a>}
      {next && <a href={linkTo(view, { ...query, after: next })}>Next page →</a>}
    </nav>
  ) : null;
