from __future__ import annotations

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol

Status = Literal["running", "paused", "awaitingapproval", "completed", "failed", "cancelled"]


@dataclass
class Checkpoint:
    """A run's input and calls: all that it takes to replay the run with no call to a provider."""

    session_id: str
    input: Any
    call_log: list[dict[str, Any]]
    snapshot_manifest: dict[str, Any] | None = None

    def save(self, path: str | PathLike[str]) -> None:
        stored = {"session_id": self.session_id, "input": self.input, "call_log": self.call_log}
        if self.snapshot_manifest is not None:
            stored["snapshot_manifest"] = self.snapshot_manifest
        Path(path).write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Checkpoint:
        stored = json.loads(Path(path).read_bytes())
        return cls(stored["session_id"], stored["input"], stored["call_log"], stored.get("snapshot_manifest"))


@dataclass(frozen=True)
class SignalQueued:
    """A signal that is on disk, for a session that was not paused on it or that is being streamed."""

    id: str
    status: Literal["queued", "delivered_live"]
    name: str
    delivery_seq: int


class StreamEvent(dict[str, Any]):
    """An event's `type` and fields. Give `event_id` to `AgentClient.attach` to go on after this event."""

    event_id: str | None = None


class _Source(Protocol):
    """What a session needs of the client that it came from."""

    def get_checkpoint(self, session_id: str) -> Checkpoint: ...

    def replay(self, checkpoint: Checkpoint) -> Session: ...


@dataclass
class Session:
    """A session as it was when the server answered. `checkpoint()` fills `call_log` and `snapshot_manifest`."""

    _source: _Source = field(repr=False, compare=False)
    id: str
    run_id: str
    status: Status
    input: Any
    output: Any
    error: str | None
    pending_seq: int | None
    pending_prompt: str | None
    pending_details: str | None
    pending_signal_name: str | None
    pending_signal_names: list[str]
    pending_signal_deadline: str | None
    pending_approval: dict[str, Any] | None
    call_log: list[dict[str, Any]] = field(default_factory=list)
    snapshot_manifest: dict[str, Any] | None = None

    @property
    def ok(self) -> bool:
        return self.status == "completed"

    def checkpoint(self) -> Checkpoint:
        if self.snapshot_manifest is None:
            fetched = self._source.get_checkpoint(self.id)
            self.call_log, self.snapshot_manifest = fetched.call_log, fetched.snapshot_manifest
        return Checkpoint(self.id, self.input, self.call_log, self.snapshot_manifest)

    def replay(self) -> Session:
        """Runs the agent again as a new session, answering its calls from this one's records."""
        return self._source.replay(self.checkpoint())
