"""The date reader beside JioNLP and dateparser, where those are installed, on the labelled cases.

A case is right when every labelled day or period is found, and nothing else. A reading counts if either of its ends
lies in the label, so a library may give a range for 月底 or one day for 下周.
"""

import argparse
from collections.abc import Callable
from datetime import date, datetime, time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from nonebot_plugin_evidence.language.dates.reader import times_in

SAMPLES = Path(__file__).parent.parent / "tests" / "samples"
Days = tuple[date, date]


class Case(NamedTuple):
    text: str
    today: date
    is_query: bool
    expected: list[Days]


def read_cases(path: Path) -> list[Case]:
    cases = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("@ "):
            _, today, how = line.split()
        elif not line.startswith("#"):
            text, labels = line.split(" |")
            expected = [(date.fromisoformat(label[:10]), date.fromisoformat(label[-10:])) for label in labels.split()]
            cases.append(Case(text, date.fromisoformat(today), how == "asked", expected))
    return cases


def by_reader(case: Case) -> list[Days]:
    found = times_in(case.text, case.today, "past" if case.is_query else None)
    return [dated.span for dated in found if not dated.is_doubtful]


def by_jionlp(case: Case) -> list[Days]:
    import jionlp

    base = datetime.combine(case.today, time(12))
    found = []
    for entity in jionlp.ner.extract_time(case.text, time_base=base):
        if entity["type"] not in ("time_point", "time_span"):
            continue
        ends = [date.fromisoformat(end[:10]) for end in entity["detail"]["time"] if str(end)[:4].isdigit()]
        if ends:
            found.append((ends[0], ends[-1]))
    return found


def by_dateparser(case: Case) -> list[Days]:
    from dateparser.search import search_dates

    settings = {
        "RELATIVE_BASE": datetime.combine(case.today, time(12)),
        "PREFER_DATES_FROM": "past" if case.is_query else "future",
    }
    found = search_dates(case.text, languages=["en" if case.text.isascii() else "zh"], settings=settings)
    return [(moment.date(), moment.date()) for _, moment in found or []]


def _meets(reading: Days, label: Days) -> bool:
    return any(label[0] <= end <= label[1] for end in reading)


def judge(case: Case, read: Callable[[Case], list[Days]]) -> str:
    try:
        found = read(case)
    except (ValueError, TypeError, KeyError, OverflowError):
        return "error"
    if not all(any(_meets(reading, label) for label in case.expected) for reading in found):
        return "wrong date"
    if not all(any(_meets(reading, label) for reading in found) for label in case.expected):
        return "missed"
    return "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the cases that are not right")
    show_misses = parser.parse_args().misses
    readers = {"nonebot_plugin_evidence": by_reader, "jionlp": by_jionlp, "dateparser": by_dateparser}
    for path in sorted(SAMPLES.glob("dates*.txt")):
        cases = read_cases(path)
        print(f"{path.name}: {len(cases)} cases")
        for name, read in readers.items():
            if not find_spec(name):
                print(f"  {name}: not installed")
                continue
            verdicts = [judge(case, read) for case in cases]
            counts = (f"{verdicts.count(kind)} {kind}" for kind in ("right", "wrong date", "missed", "error"))
            print(f"  {name}: {', '.join(counts)}")
            for case, verdict in zip(cases, verdicts, strict=True):
                if show_misses and verdict != "right":
                    print(f"    {verdict}: {case.text}")


if __name__ == "__main__":
    main()
