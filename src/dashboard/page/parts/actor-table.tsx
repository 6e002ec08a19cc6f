import type { ActorRow } from "../../shapes.ts";
import { cost, count, reason, statusOf } from "../format.ts";
import { linkToActor } from "../location.ts";
import { Ago, Status } from "./basics.tsx";

export const ActorTable = ({ actors }: { actors: ActorRow[] }) => (
  <table>
    <thead>
      <tr>
        <th>Name</th>
        <th>Status</th>
        <th class="grow">Waiting on, or cause</th>
        <th class="wide">Since</th>
        <th class="wide number">Restarts</th>
        <th class="wide number">Mailbox</th>
        <th class="wide number">Own cost</th>
      </tr>
    </thead>
    <tbody>
      {actors.map((actor) => {
        const { text, since } = reason(actor);
        return (
          <tr key={actor.id}>
            <td class="name">
              <a data-row href={linkToActor(actor.id)}>
                {actor.label}
              </a>
              <small>
                {actor.kind} {actor.label === actor.source ? `…${actor.id.slice(-8)}` : actor.source}
              </small>
            </td>
            <td>
              <Status status={statusOf(actor)} />
            </td>
            <td class="grow" title={text}>
              {text}
            </td>
            <td class="wide muted">
              <Ago atMs={since} />
            </td>
            <td class="wide number">{actor.restarts ? count(actor.restarts) : "–"}</td>
            <td class="wide number">{actor.mailbox ? count(actor.mailbox) : "–"}</td>
            <td class="wide number">{cost(actor.spend)}</td>
          </tr>
        );
      })}
    </tbody>
  </table>
);
