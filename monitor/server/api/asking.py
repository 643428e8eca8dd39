"""What the routes share: waiting for the scoring thread, and naming who asked."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import Request

from monitor.common.masking import mask
from monitor.config.schema import Config
from monitor.runtime.live.inbox import Command, Reply, Unavailable
from monitor.runtime.live.status import ShardView, Status

_COMMAND_SECONDS = 60


async def outcome_of(hand_over: Callable[[Reply], None]) -> Any:
    """`hand_over` is given the function that the scoring thread is to call. An exception that comes back is raised."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    hand_over(partial(_reply, loop, future))
    outcome = await future
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def carried_out(command: Command, status: Status) -> Any:
    try:
        async with asyncio.timeout(_COMMAND_SECONDS):
            return await outcome_of(partial(status.inbox.command, command))
    except TimeoutError:
        raise Unavailable("it could not be made durable in time") from None


def held_states(status: Status) -> tuple[ShardView, ...]:
    """Raises `Unavailable` while there is none, or while what they hold may not be up to date."""
    shards = status.shards
    if not status.started:
        raise Unavailable("the monitor is starting")
    if not shards:
        raise Unavailable("this worker stands by, and holds no state")
    return shards


def analyst(request: Request, typed: str | None, config: Config) -> str | None:
    assert config.api is not None
    name = request.headers.get(config.api.user_header) or typed
    return masked(name, config) if name else None


def masked(text: str, config: Config) -> str:
    return mask(text) if config.mask_cards else text


def _reply(loop: asyncio.AbstractEventLoop, future: asyncio.Future[Any], outcome: object) -> None:
    if not loop.is_closed():
        loop.call_soon_threadsafe(_settle, future, outcome)


def _settle(future: asyncio.Future[Any], outcome: object) -> None:
    if not future.cancelled():
        future.set_result(outcome)
