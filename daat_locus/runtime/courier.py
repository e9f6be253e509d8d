"""Takes each notice to Telegram and to the person's other addresses, once."""

import asyncio
import importlib
import json
import logging
from collections.abc import Callable
from contextlib import suppress

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import Settings
from daat_locus.core.errors import Invalid, NotFound, Problem
from daat_locus.core.text import clip
from daat_locus.core.threads import in_abandonable_thread
from daat_locus.runtime.streams import Streams
from daat_locus.store.log import Log
from daat_locus.store.notices import Notice, NoticeStore
from daat_locus.store.telegram import TelegramStore

log = logging.getLogger(__name__)
CHECK_SECONDS = 2
FIRST_PAUSE, LONGEST_PAUSE, MOST_TRIES = 2, 3600, 35
LONGEST_TEXT = 3500
TITLES = {"reminder": "Reminder", "task": "Scheduled task", "watch": "Watched page", "approval": "Approval needed"}


def send(address: str, title: str, text: str) -> bool:
    """It blocks. Return whether the service took it."""
    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # its messages hold the address, which is a secret
    apprise = importlib.import_module("apprise")
    # No escapes are read in the text, and no state is kept outside the home.
    services = apprise.Apprise(asset=apprise.AppriseAsset(app_id="daat-locus", interpret_emojis=False))
    if not services.add(address):
        raise Invalid("That is not an address that Apprise knows.", "See notices.addresses in the settings.")
    return bool(services.notify(clip(text, LONGEST_TEXT), title, body_format=apprise.NotifyFormat.TEXT))


class Courier:
    def __init__(self, home: Home, store: Log, streams: Streams, settings: Callable[[], Settings]) -> None:
        self._home, self._streams, self._settings = home, streams, settings
        self._notices, self._telegram = NoticeStore(store), TelegramStore(store)
        self._busy: set[str] = set()

    async def run(self) -> None:
        await self._notices.doubt_unfinished()
        async with asyncio.TaskGroup() as tasks:
            while True:
                change = self._streams.next_change()
                try:
                    for notice in self._notices.unrouted():
                        await self._route(notice)
                except Exception:
                    log.exception("A notice could not be passed on, and will be tried again")
                # One at a time to each address, so that a slow one holds up no other.
                for number, address, tries in self._notices.due():
                    if address not in self._busy:
                        self._busy.add(address)
                        tasks.create_task(self._deliver(number, address, tries))
                with suppress(TimeoutError):
                    await asyncio.wait_for(change.wait(), CHECK_SECONDS)

    async def _route(self, notice: Notice) -> None:
        letters = [(chat, json.dumps({"notice": notice.id, "thread": None})) for chat in self._chats(notice)]
        await self._notices.route(notice.id, list(self._settings().notices.addresses), letters)
        self._streams.note_change()

    def _chats(self, notice: Notice) -> list[int]:
        """A conversation that is in Telegram gets it there anyway."""
        settings, approved = self._settings(), [each.id for each in self._telegram.people() if each.approved]
        if not settings.telegram.is_on or self._telegram.link_of(notice.session):
            return []
        usual = approved * (len(approved) == 1) if settings.notices.telegram_users is None else None
        wanted = [notice.author] if notice.author else usual or settings.notices.telegram_users or []
        return [person for person in wanted if person in approved]

    async def _deliver(self, number: int, address: str, tries: int) -> None:
        try:
            notice, url = self._notices.get(number), reveal(self._settings().notices.addresses[address], self._home)
            text = notice.text + "\n\nAnswer it in the dashboard." * (notice.kind == "approval")
            await self._notices.set_state(number, address, "sending")
            if await in_abandonable_thread(lambda: send(url, TITLES[notice.kind], text)):
                await self._notices.set_state(number, address, "sent")
            else:
                log.warning("The notice address %s did not take a notice.", address)
                pause = min(FIRST_PAUSE * 2**tries, LONGEST_PAUSE)
                await self._notices.set_state(number, address, "waiting" if tries < MOST_TRIES else "failed", pause)
        except NotFound:  # its conversation was deleted
            pass
        except Exception as error:
            log.error("A notice cannot go to %s. %s", address, error if isinstance(error, Problem) else type(error))
            with suppress(Problem):
                await self._notices.set_state(number, address, "failed")
        finally:
            self._busy.discard(address)
            self._streams.note_change()
