"""How many secret values would reach a model, and how many ordinary ones are lost to masking.

Each line of FILE is {"texts": [messages in order], "speakers": ["a", "b"], "value": "...", "is_secret": true}.
Without `speakers`, two members take turns.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.journal.readings import words_in
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.language.masking import Masker, plain
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.settings import Settings

_START, _SECONDS_APART = 1_780_000_000, 8


def reaches_a_model(group: Group, case: dict[str, Any]) -> bool:
    """Records the case, one message at a time, in a group that has no others."""
    speakers = case.get("speakers") or [place % 2 for place in range(len(case["texts"]))]
    for place, (speaker, text) in enumerate(zip(speakers, case["texts"], strict=True)):
        user, time = str(810_000_001 + speakers.index(speaker)), _START + place * _SECONDS_APART
        group.record(
            [Record(kind="message", time=time, user=user, role="member", text=text, message_id=str(place + 1))]
        )
    snapshot = group.snapshot(WRITING_MODEL)
    masker, shown = Masker(snapshot.roster.members, group.id), filter(snapshot.shows, Window().read(group.journal))
    return any(plain(case["value"]) in masker.mask(words_in(record)) for record in shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="print the cases that went wrong")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.file.read_text("utf-8").splitlines() if line.strip()]
    total, wrong = Counter[tuple[bool, bool]](), Counter[tuple[bool, bool]]()
    with TemporaryDirectory() as folder:
        workspace = Workspace(Settings(), Path(folder))
        for number, case in enumerate(cases, 700_000_001):
            kind = len(case["texts"]) > 1, case["is_secret"]
            total[kind] += 1
            if reaches_a_model(workspace.group(str(number)), case) == case["is_secret"]:
                wrong[kind] += 1
                if options.show:
                    print("leaked" if case["is_secret"] else "lost  ", " / ".join(case["texts"]))
    print("| Cases | Secret values that reach a model | Ordinary values lost |\n|---|---|---|")
    for label, is_exchange in (("Single messages", False), ("Exchanges", True)):
        leaked, lost = (f"{wrong[is_exchange, secret]} of {total[is_exchange, secret]}" for secret in (True, False))
        print(f"| {label} | {leaked} | {lost} |")


if __name__ == "__main__":
    main()
