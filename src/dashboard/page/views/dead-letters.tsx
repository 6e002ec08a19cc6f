import type { LetterRow } from "../../shapes.ts";
import { linkToActor } from "../location.ts";
import { Ago, Block, Card, Empty, Heading, Loaded, Pager } from "../parts/basics.tsx";
import { ActionForm, Confirm } from "../parts/forms.tsx";
import { act, type Query, useLive } from "../server.ts";

export function DeadLetters({ query }: { query: Query }) {
  const page = useLive("dead-letters", { after: query.after });
  return (
    <>
      <Heading title="Dead letters" />
      <Loaded live={page}>
        {({ items, next }) => (
          <>
            {items.map((letter) => (
              <Letter key={letter.id} letter={letter} />
            ))}
            {items.length === 0 && (
              <Card>
                <Empty>No dead letters. A message that crashes its agent is set aside here.</Empty>
              </Card>
            )}
            <Pager view="dead-letters" query={query} next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}

const Letter = ({ letter: { id, actorId, agent, name, payload, error, at } }: { letter: LetterRow }) => (
  <article class="card notice" data-status="failed">
    <header>
      <span class="status">{name}</span>
      <a data-row href={linkToActor(actorId)}>
        {agent}
      </a>
      <Ago atMs={at} />
    </header>
    <div class="pair">
      <Block title="Payload" text={payload} />
      <Block title="Error" text={error} bad />
    </div>
    <div class="tools">
      <ActionForm action={() => act("redrive", { id })}>
        <button type="submit" class="primary">
          Redrive
        </button>
      </ActionForm>
      <Confirm label="Drop" title="Drop this dead letter" dangerous action={() => act("drop", { id })}>
        <p>The message is deleted for good.</p>
      </Confirm>
    </div>
  </article>
);
