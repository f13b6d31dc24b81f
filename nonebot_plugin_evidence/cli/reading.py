"""`evidence profile` and `evidence export`."""

import json
from pathlib import Path

from ..memory.profiles import as_data, markdown, markdown_with_quotes
from ..ownership import write_privately
from .common import known_member, now, recorded_group, tell


def print_profile(group_id: str, member: str, as_json: bool) -> None:
    with recorded_group(group_id) as group:
        facts, roster = group.facts([known_member(group, member)] if member else None), group.journal.roster()
        if as_json:
            with group.store.reading() as reader:
                print(json.dumps(as_data(reader, facts, roster), ensure_ascii=False, indent=2))
        elif facts:
            print(markdown(facts, roster, group.workspace.today(now())), end="")
        else:
            tell("No facts yet.")


def export_profiles(group_id: str, member: str, as_json: bool, output: Path | None) -> None:
    with recorded_group(group_id) as group:
        roster, subjects = group.journal.roster(), [known_member(group, member)] if member else None
        with group.store.reading() as reader:
            facts = [fact for fact in reader.facts(subjects, ended=True) if fact.state != "withdrawn"]
            if as_json:
                text = json.dumps(as_data(reader, facts, roster), ensure_ascii=False, indent=2) + "\n"
            else:
                text = markdown_with_quotes(reader, facts, roster, group.settings.zone)
    if output:
        write_privately(output, text)
        tell(f"Wrote {len(facts)} fact(s) to {output}.")
    else:
        print(text, end="")
        if not facts:
            tell("No facts yet.")
