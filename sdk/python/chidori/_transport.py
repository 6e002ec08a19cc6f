from __future__ import annotations

import builtins
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from .errors import AgentClientError, ConnectionError, HttpError, TimeoutError

_RETRIED_STATUSES = {429, 502, 503, 504}

T = TypeVar("T")


class Call(NamedTuple):
    method: str
    path: str
    body: Mapping[str, Any] | None = None
    headers: Mapping[str, str] | None = None


class Frame(NamedTuple):
    id: str | None
    event: str
    data: str


@dataclass(frozen=True, repr=False)
class Transport:
    """Requests to one server, with their headers, timeout and retries."""

    base_url: str
    headers: Mapping[str, str]
    timeout_seconds: float | None
    retries: int
    retry_delay_seconds: float

    def json(self, call: Call) -> Any:
        def read() -> bytes:
            with closing(self._open(call, streaming=False)) as response, self._translating(call):
                return response.read()

        text = self._retrying(call, read)
        try:
            return json.loads(text)
        except ValueError as error:
            raise AgentClientError(call.method, call.path, f"the answer is not JSON: {text[:200]!r}") from error

    def frames(self, call: Call) -> Iterator[Frame]:
        response = self._retrying(call, lambda: self._open(call, streaming=True))
        event_id: str | None = None
        event = "message"
        data: list[str] = []
        with closing(response), self._translating(call):
            for line in _lines_of(response):
                field, _, value = line.partition(":")
                value = value.removeprefix(" ")
                if field == "id":
                    event_id = value
                elif field == "event":
                    event = value
                elif field == "data":
                    data.append(value)
                elif not line:
                    if data:
                        yield Frame(event_id, event, "\n".join(data))
                    event, data = "message", []

    def _retrying(self, call: Call, attempt: Callable[[], T]) -> T:
        for retry in range(self.retries if call.method == "GET" else 0):
            try:
                return attempt()
            except AgentClientError as error:
                if isinstance(error, HttpError) and error.status not in _RETRIED_STATUSES:
                    raise
            time.sleep(self.retry_delay_seconds * 2**retry)
        return attempt()

    def _open(self, call: Call, *, streaming: bool) -> HTTPResponse:
        url = urlsplit(self.base_url)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        connection = connect(url.netloc, timeout=self.timeout_seconds or None)
        body = None if call.body is None else json.dumps(call.body).encode()
        headers = {"content-type": "application/json", **(call.headers or {}), **self.headers}
        with self._translating(call):
            connection.connect()
            # The response keeps the socket open for as long as it needs it.
            with connection.sock as socket:
                connection.request(call.method, url.path + call.path, body, headers)
                response = connection.getresponse()
                if response.status >= 300:
                    with response:
                        raise HttpError(
                            call.method, call.path, response.status, response.read().decode(errors="replace")
                        )
                if streaming:
                    socket.settimeout(None)
                return response

    @contextmanager
    def _translating(self, call: Call) -> Iterator[None]:
        try:
            yield
        except builtins.TimeoutError as error:
            raise TimeoutError(call.method, call.path, self.timeout_seconds or 0) from error
        except (OSError, HTTPException) as error:
            raise ConnectionError(call.method, call.path, error) from error


def _lines_of(response: HTTPResponse) -> Iterator[str]:
    """Iterating over the response itself would take a broken connection for the end of the stream."""
    unfinished = bytearray()
    while chunk := response.read1():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield (unfinished + end).decode().removesuffix("\r")
            unfinished.clear()
        unfinished += rest
