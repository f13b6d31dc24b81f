"""The check on confidences, scored on JSONL files with `text` and optionally `is_confidence` and `kind`.

A line without a label counts as ordinary, so a set's messages.jsonl gives the false alarms in each of its groups.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from time import process_time

from nonebot_plugin_evidence.language.confidences import is_confidence


def score(path: Path, show_misses: bool) -> None:
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    is_confidence("我有糖尿病，别外传")  # Loading is not timed.
    start = process_time()
    verdicts = [is_confidence(case["text"]) for case in cases]
    print(f"{path.name}: {len(cases)} messages, {(process_time() - start) / len(cases) * 1e6:.0f} µs each")
    tallies = defaultdict(list)
    for case, is_held in zip(cases, verdicts, strict=True):
        is_expected = bool(case.get("is_confidence"))
        for kind in {"", case.get("kind") or case.get("group", "")}:
            tallies["found" if is_expected else "false alarms", kind].append(is_held)
        if show_misses and is_held != is_expected:
            print(f"    {'false alarm' if is_held else 'missed'}: {case['text']}")
    for (measure, kind), held in sorted(tallies.items()):
        print(f"  {measure}, {kind or 'all'}: {sum(held)} of {len(held)} ({sum(held) / len(held):.2%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the cases that are not right")
    arguments = parser.parse_args()
    for path in arguments.files:
        score(path, arguments.misses)


if __name__ == "__main__":
    main()
