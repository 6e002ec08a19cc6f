"""A synchronous client of `chidori serve` and `chidorid`."""

from .client import AgentClient
from .errors import AgentClientError, ConnectionError, HttpError, TimeoutError
from .session import Checkpoint, Session, SignalQueued, StreamEvent

__all__ = [
    "AgentClient",
    "AgentClientError",
    "Checkpoint",
    "ConnectionError",
    "HttpError",
    "Session",
    "SignalQueued",
    "StreamEvent",
    "TimeoutError",
]
