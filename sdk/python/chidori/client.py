from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, Literal, cast
from urllib.parse import quote

from ._transport import Call, Transport
from .session import Checkpoint, Session, SignalQueued, StreamEvent

PolicyProfile = Literal["untrusted", "supervised"]
JsonObject = dict[str, Any]

_STREAM_EVENTS = {"call", "prompt_start", "prompt_delta", "prompt_end", "paused", "done"}
_SESSION_FIELDS = {field.name for field in fields(Session)}


class AgentClient:
    """A client of `chidori serve` or `chidorid`. A method that runs an agent returns when the run next pauses or ends.

    `headers` override the bearer made from `api_key`. A timeout of 0 disables it, and for a stream it covers
    connecting only. Only GETs are retried, the delay doubling each time.
    """

    def __init__(
        self,
        base_url: str = "http://localhost:8080",
        *,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout_seconds: float | None = 300.0,
        retries: int = 2,
        retry_delay_seconds: float = 0.25,
    ) -> None:
        if not base_url.startswith(("http://", "https://")):
            raise ValueError(f"base_url must start with http:// or https://, but is {base_url!r}")
        self.base_url = base_url.rstrip("/")
        sent = {"authorization": f"Bearer {api_key}"} if api_key else {}
        sent.update((name.lower(), value) for name, value in (headers or {}).items())
        self._transport = Transport(self.base_url, sent, timeout_seconds, retries, retry_delay_seconds)

    def health(self) -> JsonObject:
        return self._get("/health")

    def run(
        self,
        input: Any,
        policy_profile: PolicyProfile | None = None,
        *,
        agent: str | None = None,
        session_id: str | None = None,
    ) -> Session:
        """Starts a session. An agent that throws gives a `failed` session, not an error."""
        body = {"input": input, "policy_profile": policy_profile, "agent": agent, "session_id": session_id}
        return self._session(self._post("/sessions", body))

    def replay(self, checkpoint: Checkpoint, *, agent: str | None = None) -> Session:
        """Starts a session whose calls are answered from `checkpoint`, and which is live past its end."""
        body = {"input": checkpoint.input, "replay_from": checkpoint.call_log, "agent": agent}
        return self._session(self._post("/sessions", body))

    def replay_session(self, session_id: str) -> Session:
        """Replays a session that the server holds, on the code that it ran, as a new session."""
        return self._session(self._post(_session_path(session_id, "/replay")))

    def resume(self, session_id: str, response: str, *, allow_source_change: bool = False) -> Session:
        """Answers the `input()` that a session is paused on."""
        body = {"response": response, "allow_source_change": allow_source_change}
        return self._session(self._post(_session_path(session_id, "/resume"), body))

    def approve(
        self, session_id: str, decision: Literal["allow", "deny"] = "allow", *, allow_source_change: bool = False
    ) -> Session:
        """Decides on the call that a session awaits approval for. `deny` fails the session."""
        body = {"decision": decision, "allow_source_change": allow_source_change}
        return self._session(self._post(_session_path(session_id, "/approve"), body))

    def signal(
        self, session_id: str, name: str, payload: Any = None, from_: Any = None, *, allow_source_change: bool = False
    ) -> Session | SignalQueued:
        """Returns the session if it was paused on this signal, else a receipt."""
        body = {"name": name, "payload": payload, "from": from_, "allow_source_change": allow_source_change}
        answer = self._post(_session_path(session_id, "/signal"), body)
        if "delivery_seq" in answer:
            return SignalQueued(answer["id"], answer["status"], answer["name"], answer["delivery_seq"])
        return self._session(answer)

    def cancel(self, session_id: str, reason: str | None = None, *, compensate: bool = False) -> JsonObject:
        """Stops a session. With `compensate`, then runs the compensations that it registered."""
        return self._post(_session_path(session_id, "/cancel"), {"reason": reason, "compensate": compensate})

    def get_session(self, session_id: str) -> Session:
        return self._session(self._get(_session_path(session_id)))

    def list_sessions(self) -> list[JsonObject]:
        """The newest 200, newest first."""
        return list(self._get("/sessions")["sessions"])

    def get_checkpoint(self, session_id: str) -> Checkpoint:
        body = self._get(_session_path(session_id, "/checkpoint"))
        return Checkpoint(body["id"], body["input"], body["call_log"], body["snapshot_manifest"])

    def get_snapshot_manifest(self, session_id: str) -> JsonObject:
        return dict(self._get(_session_path(session_id, "/snapshot"))["snapshot_manifest"])

    def get_holdings(self, session_id: str) -> JsonObject:
        """What a session waits on and has started."""
        return self._get(_session_path(session_id, "/holdings"))

    def stream(
        self,
        input: Any,
        policy_profile: PolicyProfile | None = None,
        *,
        agent: str | None = None,
        session_id: str | None = None,
    ) -> Iterator[StreamEvent]:
        """Starts a session and yields its events, `done` last. Leaving early does not stop the run."""
        body = {"input": input, "policy_profile": policy_profile, "agent": agent, "session_id": session_id}
        return self._events(Call("POST", "/sessions/stream", body))

    def attach(self, session_id: str, last_event_id: str | None = None) -> Iterator[StreamEvent]:
        """Yields a session's events from its start, or those after the one whose `event_id` is `last_event_id`."""
        headers = {"last-event-id": last_event_id} if last_event_id else None
        return self._events(Call("GET", _session_path(session_id, "/stream"), headers=headers))

    def list_agents(self) -> list[JsonObject]:
        """The files that `run` takes as `agent`."""
        return list(self._get("/agents")["agents"])

    def list_detached_agents(self) -> list[JsonObject]:
        return list(self._get("/agents/detached")["agents"])

    def get_detached_agent(self, name: str) -> JsonObject:
        return self._get(_detached_path(name))

    def send_to_detached_agent(self, name: str, signal: str, payload: Any = None) -> JsonObject:
        """Returns once the message is on disk. `delivered` is false if the agent has ended."""
        return self._post(_detached_path(name, "/send"), {"name": signal, "payload": payload})

    def stop_detached_agent(self, name: str) -> JsonObject:
        return self._post(_detached_path(name, "/stop"))

    def list_recipes(self) -> list[JsonObject]:
        return list(self._get("/recipes")["recipes"])

    def run_recipe(self, name: str) -> JsonObject:
        return self._post(f"/recipes/{quote(name, safe='')}/run")

    def _get(self, path: str) -> JsonObject:
        return cast(JsonObject, self._transport.json(Call("GET", path)))

    def _post(self, path: str, body: JsonObject | None = None) -> JsonObject:
        return cast(JsonObject, self._transport.json(Call("POST", path, body or {})))

    def _session(self, view: JsonObject) -> Session:
        return Session(self, **{name: value for name, value in view.items() if name in _SESSION_FIELDS})

    def _events(self, call: Call) -> Iterator[StreamEvent]:
        for frame in self._transport.frames(call):
            if frame.event not in _STREAM_EVENTS:
                continue
            data = json.loads(frame.data)
            event = StreamEvent(type=frame.event, **({"record": data} if frame.event == "call" else data))
            event.event_id = frame.id
            yield event


def _session_path(session_id: str, rest: str = "") -> str:
    return f"/sessions/{quote(session_id, safe='')}{rest}"


def _detached_path(name: str, rest: str = "") -> str:
    return f"/agents/detached/{quote(name, safe='')}{rest}"
