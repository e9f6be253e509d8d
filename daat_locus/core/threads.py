"""Blocking work that must not be left half done, and work that may be."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any


async def uninterrupted[T](work: Callable[..., T], *arguments: Any) -> T:
    """Run in a thread, and let it end before a cancellation goes on."""
    future = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise


async def in_abandonable_thread[T](work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, but a download in progress does not hold up the daemon's exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(setter: Callable[[Any], None], value: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if future.done() else setter(value))

    def run() -> None:
        try:
            settle(future.set_result, work())
        except Exception as error:
            settle(future.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    return await future
