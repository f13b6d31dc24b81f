"""`evidence packet`."""

from collections.abc import Iterator

from ..journal.records import Record
from ..journal.shards import Damage
from ..journal.window import Window
from ..packet.build import build_packet
from .common import WindowOptions, known_member, now, progress, recorded_group, tell


def print_packet(group_id: str, options: WindowOptions, budget: int | None, member: str) -> None:
    with recorded_group(group_id) as group, progress() as bar:
        window, damage = options.window(group) or Window.last(group.settings.window_hours, now()), Damage()

        def records() -> Iterator[Record]:
            for shard in bar.track(window.shards_in(group.journal), description="Scanning shards"):
                yield from window.read_shard(group.journal, shard, damage)

        snapshot, budget = group.snapshot(group.facts()), budget or group.settings.packet_tokens
        packet = build_packet(
            records(), snapshot, budget, window=window, member=known_member(group, member), damage=damage
        )
    print(packet.text, end="")
    if not packet.tally.scanned and not options.everything:
        tell("No message lies in this window. For older history, add --all or --since.")
