from __future__ import annotations

import json


class AgentClientError(RuntimeError):
    """A request that failed."""

    def __init__(self, method: str, path: str, problem: str) -> None:
        super().__init__(f"{method} {path}: {problem}")
        self.method = method
        self.path = path


class HttpError(AgentClientError):
    """The server answered with an error status. `body` is its text, and `detail` the `error` in it."""

    def __init__(self, method: str, path: str, status: int, body: str) -> None:
        self.status = status
        self.body = body
        self.detail = _detail_of(body)
        super().__init__(method, path, f"HTTP {status}: {self.detail or body[:200]}")


class TimeoutError(AgentClientError):
    """No answer came in time. A run that the request started goes on."""

    def __init__(self, method: str, path: str, timeout_seconds: float) -> None:
        super().__init__(method, path, f"timed out after {timeout_seconds} s")
        self.timeout_seconds = timeout_seconds


class ConnectionError(AgentClientError):
    """The server could not be reached, or the connection broke."""

    def __init__(self, method: str, path: str, reason: object) -> None:
        super().__init__(method, path, f"connection failed: {reason}")
        self.reason = reason


def _detail_of(body: str) -> str | None:
    try:
        error = json.loads(body)["error"]
    except (ValueError, KeyError, TypeError):
        return None
    return error if isinstance(error, str) else None
