"""Blocking work that must not be left half done."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


async def uninterrupted(work: Callable[..., T], *arguments: Any) -> T:
    """Run in a thread, and let it end before a cancellation goes on."""
    future = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise
