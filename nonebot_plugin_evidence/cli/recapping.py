"""`evidence recap`."""

import asyncio

from ..audience import Audience
from ..journal.window import Window
from ..recap.wording import label_of, recap_text
from ..service.core import Service
from .common import WindowOptions, known_member, now, recorded_group, tell


def print_recap(group_id: str, options: WindowOptions, member: str, pages: int) -> None:
    with recorded_group(group_id) as group:
        window, zone = options.window(group) or Window.last(24, now()), group.settings.zone
        if not window.hours:
            times = [record.time for record in window.read(group.journal)] or [min(window.until, now())]
            window = Window(*window.span(times[0], times[-1]))
        recap = asyncio.run(
            Service(group.workspace).recaps.of(
                group, Audience(member=known_member(group, member), is_alone=True), window, now(), pages
            )
        )
    print(recap_text(recap, label_of(recap, now(), zone), zone, now()))
    if recap.left_out:
        tell(f"To see more, add --pages {pages + 1}.")
    if not recap.messages and not options.everything:
        tell("No message lies in this window. For older history, add --all or --since.")
    if recap.failure:
        raise recap.failure
