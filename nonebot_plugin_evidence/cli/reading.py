"""`evidence packet` and `evidence profile`."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..journal.records import Record
from ..journal.shards import Damage
from ..journal.window import Window
from ..memory.profiles import as_data, markdown, markdown_with_quotes
from .common import WindowOptions, known_member, now, progress, recorded_group, tell


def print_packet(group_id: str, options: WindowOptions, budget: int | None, member: str) -> None:
    from ..packet.build import build_packet

    with recorded_group(group_id) as group, progress() as bar:
        window, damage = options.window(group) or Window.last(group.settings.window_hours, now()), Damage()

        def records() -> Iterator[Record]:
            for shard in bar.track(window.shards_in(group.journal), description="Scanning shards"):
                yield from window.read_shard(group.journal, shard, damage)

        snapshot, budget = group.snapshot(group.facts(now())), budget or group.settings.packet_tokens
        packet = build_packet(
            records(), snapshot, budget, window=window, member=known_member(group, member), damage=damage
        )
    print(packet.text, end="")
    if not packet.tally.scanned and not options.everything:
        tell("No message lies in this window. For older history, add --all or --since.")


def print_profile(group_id: str, member: str, as_json: bool) -> None:
    with recorded_group(group_id) as group:
        facts, roster = group.facts(now(), [known_member(group, member)] if member else None), group.journal.roster()
        if as_json:
            with group.store.reading() as reader:
                print(json.dumps(as_data(reader, facts, roster), ensure_ascii=False, indent=2))
        elif facts:
            print(markdown(facts, roster, group.workspace.today(now())), end="")
        else:
            tell("No facts yet.")


def export_profiles(group_id: str, member: str, as_json: bool, output: Path | None) -> None:
    with recorded_group(group_id) as group:
        group.settle(now())
        roster, subjects = group.journal.roster(), [known_member(group, member)] if member else None
        with group.store.reading() as reader:
            facts = [fact for fact in reader.facts(subjects, ended=True) if fact.state != "withdrawn"]
            if as_json:
                text = json.dumps(as_data(reader, facts, roster), ensure_ascii=False, indent=2) + "\n"
            else:
                text = markdown_with_quotes(reader, facts, roster, group.settings.zone)
    if output:
        output.write_text(text, "utf-8")
        tell(f"Wrote {len(facts)} fact(s) to {output}.")
    else:
        print(text, end="")
        if not facts:
            tell("No facts yet.")
