"""Calls in the Connect protocol: binary protobuf over HTTP/1.1."""

from __future__ import annotations

import copy
import json
import random
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from ssl import SSLEOFError
from typing import Any, Callable, Generic, Iterator, TypeVar

from . import scope
from .codec import Message, Pieces, decode, encode
from .connections import Connection, Pool
from .endpoint import Endpoint
from .errors import (
    DeadlineExceededError, InternalError, PaddockError, RateLimitError, UnavailableError, error_of,
)

Q = TypeVar("Q", bound=Message)
R = TypeVar("R", bound=Message)
S = TypeVar("S", bound="Closing")
T = TypeVar("T")

ENVELOPE = struct.Struct(">BI")
END_OF_STREAM = 2
MESSAGE_MAX = 64 << 20


class Closing:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Unsent(UnavailableError):
    """No connection was made, so any call can be repeated."""


def _enveloped(message: Message) -> Pieces:
    pieces = encode(message)
    return [ENVELOPE.pack(0, sum(map(len, pieces))), *pieces]


def _chunk(pieces: Pieces) -> Pieces:
    return [b"%x\r\n" % sum(map(len, pieces)), *pieces, b"\r\n"]


def _refusal(response: HTTPResponse) -> PaddockError:
    try:
        error = json.loads(response.read(1 << 20))
        return error_of(error["code"], error.get("message", ""))
    except (ValueError, TypeError, KeyError):
        kind = UnavailableError if response.status in (502, 503, 504) else PaddockError
        return kind(f"something other than Paddock answered, with HTTP status {response.status}")


class Exchange:
    """One request and its response. It has a connection until it is finished or closed."""

    def __init__(self, pool: Pool, seconds: float | None) -> None:
        self._pool = pool
        self._sending = threading.Lock()
        self.connection: Connection | None = None
        self.sent_all = False
        try:
            self.connection = pool.take(seconds)
        except OSError as error:
            if isinstance(error, PaddockError):
                raise
            raise _Unsent(f"cannot reach {pool.url.geturl()}: {error}") from None
        self.connection.deadline = seconds and time.monotonic() + seconds

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection:
            connection.hang_up()

    __del__ = close

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Hangs up if the block fails, and gives the failure its type."""
        try:
            yield
        except BaseException as error:
            self.close()
            url = self._pool.url.geturl()
            if isinstance(error, PaddockError):
                raise
            if isinstance(error, TimeoutError) and not error.errno:
                raise DeadlineExceededError(f"{url} did not answer in time") from None
            if isinstance(error, (OSError, HTTPException)):
                raise UnavailableError(f"the connection to {url} broke: {error!r}") from None
            if isinstance(error, ValueError):
                raise InternalError(f"{url} broke the protocol: {error}") from None
            raise

    def send(self, pieces: Pieces, last: bool) -> bool:
        """False if the server no longer listens. Its response then says why."""
        with self._sending, self.guard(), suppress(ConnectionError, SSLEOFError):
            if (connection := self.connection) and not self.sent_all:
                connection.send(pieces)
                self.sent_all = last
                return True
        return False

    def read_head(self) -> None:
        with self.guard():
            connection: Any = self.connection
            self.response = HTTPResponse(connection, method="POST")
            self.response.begin()
            if self.response.status != 200:
                raise self._finished(_refusal(self.response))

    def _finished(self, outcome: T) -> T:
        if self.sent_all and self.response.isclosed() and not self.response.will_close:
            connection, self.connection = self.connection, None
            if connection:
                self._pool.keep(connection)
        self.close()
        return outcome

    def _read(self, size: int) -> bytes:
        if size > MESSAGE_MAX:
            raise ValueError("a message is too large")
        if len(data := self.response.read(size)) < size:
            raise ConnectionResetError("the response is cut short")
        return data

    def read_whole(self, kind: type[R]) -> R:
        with self.guard():
            if not self.response.getheader("content-type", "").startswith("application/proto"):
                raise ValueError("its answer is not a Paddock server's")
            size = self.response.length
            body = self._read(size) if size else self.response.read(MESSAGE_MAX)
            return self._finished(decode(kind, body))

    def read_next(self, kind: type[R]) -> R | None:
        with self.guard():
            flags, size = ENVELOPE.unpack(self._read(ENVELOPE.size))
            # Asked for no bytes, http.client would still wait for the next chunk.
            body = self._read(size) if size else b""
            if not flags & END_OF_STREAM:
                return decode(kind, body)
            self.response.read(1)
            if error := self._finished(json.loads(body).get("error")):
                raise error_of(error.get("code"), error.get("message", ""))
            return None


class Stream(Closing, Generic[R]):
    """A call's replies. Closing or dropping it before their end hangs up."""

    def __init__(self, exchange: Exchange, kind: type[R]) -> None:
        self._exchange, self._kind, self._closed = exchange, kind, False
        # A refusal comes in place of the first, and is raised by the call itself.
        self._first = exchange.read_next(kind)

    def __iter__(self) -> Iterator[R]:
        return self

    def __next__(self) -> R:
        reply, self._first = self._first, None
        try:
            if reply is None and self._exchange.connection:
                reply = self._exchange.read_next(self._kind)
        except UnavailableError:
            # Another thread may close it to end this wait.
            if not self._closed:
                raise
        if reply is None:
            raise StopIteration
        return reply

    def close(self) -> None:
        self._first, self._closed = None, True
        self._exchange.close()


class DuplexStream(Stream[R], Generic[Q, R]):
    """One thread may send while another iterates."""

    def send(self, message: Q) -> bool:
        """False if the call is over; iterating then raises its error, if it has one."""
        return self._exchange.send(_chunk(_enveloped(message)), last=False)

    def end(self) -> None:
        """Says that nothing more will be sent."""
        self._exchange.send([b"0\r\n\r\n"], last=True)


class Transport:
    def __init__(self, endpoint: Endpoint, timeout: float | None, retry_seconds: float) -> None:
        self.endpoint, self.pool = endpoint, Pool(endpoint)
        self._timeout, self._retry_seconds = timeout, retry_seconds
        self._headers = (
            f"host: {self.pool.url.netloc}\r\nauthorization: Bearer {endpoint.token}\r\n"
            "connect-protocol-version: 1\r\n"
        )

    def with_timeout(self, seconds: float) -> Transport:
        """It shares the connections."""
        other = copy.copy(self)
        other._timeout = seconds
        return other

    def _retrying(self, attempt: Callable[[], T], idempotent: bool) -> T:
        give_up, pause = None, 0.1
        while True:
            try:
                return attempt()
            except (RateLimitError, UnavailableError) as error:
                # An address that has never answered is more likely wrong than busy.
                safe = idempotent or isinstance(error, (RateLimitError, _Unsent))
                give_up = give_up or time.monotonic() + self._retry_seconds
                if not (safe and self.pool.has_connected and time.monotonic() < give_up):
                    raise
            # Those who were refused together should not come back together.
            scope.sleep(random.uniform(pause / 2, pause))
            pause = min(pause * 2, 1)

    def _begin(
        self, path: str, content_type: str, body: Pieces, whole: bool, seconds: float | None = None
    ) -> Exchange:
        size = f"content-length: {sum(map(len, body))}" if whole else "transfer-encoding: chunked"
        deadline = f"connect-timeout-ms: {max(int(seconds * 1000), 1)}\r\n" if seconds else ""
        head = (
            f"POST /paddock.v1.{path} HTTP/1.1\r\n{self._headers}{deadline}"
            f"content-type: application/{content_type}\r\n{size}\r\n\r\n"
        )
        exchange = Exchange(self.pool, seconds)
        exchange.send([head.encode(), *(body if whole else _chunk(body))], last=whole)
        exchange.read_head()
        return exchange

    def call(self, path: str, request: Message, kind: type[R], idempotent: bool) -> R:
        body = encode(request)
        return self._retrying(
            lambda: self._begin(path, "proto", body, True, self._timeout).read_whole(kind),
            idempotent or bool(getattr(request, "idempotency_key", "")))

    def open(
        self, path: str, first: Message, kind: type[R], idempotent: bool, whole: bool
    ) -> DuplexStream[Any, R]:
        """`whole` ends the request at once. The server keeps only such a call's connection."""
        body = _enveloped(first)
        return self._retrying(
            lambda: DuplexStream(self._begin(path, "connect+proto", body, whole), kind), idempotent)
