"""Accepts connections. The one port speaks both TLS and plain HTTP, and nobody holds it by saying nothing."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

log = logging.getLogger(__name__)
TLS_HANDSHAKE = b"\x16"
PATIENCE_SECONDS = 20
MAX_STRANGERS = 500


class _Connection(H11Protocol):
    """It is a stranger until a request shows a token, and again after each reply."""

    visit: _Visit

    def connection_lost(self, exc: Exception | None) -> None:
        self.visit.admit()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self.visit.wait()
        super().on_response_complete()  # type: ignore[no-untyped-call, unused-ignore]


class _Visit:
    def __init__(self, strangers: dict[_Visit, asyncio.TimerHandle], client: socket.socket) -> None:
        self._strangers, self._client = strangers, client
        self.transport: asyncio.BaseTransport | None = None

    def wait(self) -> None:
        self.admit()
        self._strangers[self] = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._time_out)
        if len(self._strangers) > MAX_STRANGERS:
            next(iter(self._strangers)).cut_off()

    def admit(self) -> None:
        if timer := self._strangers.pop(self, None):
            timer.cancel()

    def cut_off(self) -> None:
        self.admit()
        with suppress(OSError):
            self._client.shutdown(socket.SHUT_RDWR)

    def _time_out(self) -> None:
        """A transport first sends what it still holds, such as the end of a long reply."""
        if not self.transport:
            self.cut_off()
        elif not self.transport.is_closing():
            self.transport.close()


class Doorway:
    def __init__(self, server: uvicorn.Server, tls: Callable[[], ssl.SSLContext]) -> None:
        self._server, self._tls = server, tls
        self._strangers: dict[_Visit, asyncio.TimerHandle] = {}

    async def run(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        with listener:
            async with asyncio.TaskGroup() as greetings:
                while True:
                    try:
                        client, _ = await asyncio.get_running_loop().sock_accept(listener)
                    except OSError as error:
                        log.warning("A connection could not be accepted: %s", error)
                        await asyncio.sleep(0.1)
                        continue
                    greetings.create_task(self._greet(client))
                    await asyncio.sleep(0)

    async def _greet(self, client: socket.socket) -> None:
        loop, visit = asyncio.get_running_loop(), _Visit(self._strangers, client)
        visit.wait()
        try:
            if hasattr(socket, "TCP_USER_TIMEOUT"):  # the kernel then drops a peer that takes nothing
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, PATIENCE_SECONDS * 1000)
            await _readable(client)
            if not (first := client.recv(1, socket.MSG_PEEK)):
                raise ConnectionResetError
            tls = self._tls() if first == TLS_HANDSHAKE else None
            visit.transport, _ = await loop.connect_accepted_socket(partial(self._connection, visit), client, ssl=tls)
        except OSError:
            visit.admit()
            client.close()

    def _connection(self, visit: _Visit) -> _Connection:
        connection = _Connection(self._server.config, self._server.server_state, {"admit": visit.admit})
        connection.visit = visit
        return connection


async def _readable(client: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(client)
