"""`evidence import`: time and memory at two sizes, into an empty journal and over itself."""

import argparse
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from nonebot_plugin_evidence.journal.records import Record

from .common import EVIDENCE, GROUP, cost_of, records

END = 1_779_588_000


def chatlab(messages: Iterable[Record]) -> Iterator[str]:
    yield '{"chatlab": {"version": "0.0.2"}, "meta": {"name": "群", "type": "group"}, "members": [], "messages": ['
    for index, record in enumerate(messages):
        sender = {"sender": record.user, "accountName": record.nickname}
        message = {**sender, "timestamp": record.time, "type": 0, "content": record.text}
        yield ("," if index else "") + json.dumps(message, ensure_ascii=False) + "\n"
    yield "]}"


def desktop(messages: Iterable[Record]) -> Iterator[str]:
    zone = ZoneInfo("Asia/Shanghai")
    for record in messages:
        time = datetime.fromtimestamp(record.time, zone)
        yield f"{time:%Y-%m-%d %H:%M:%S} {record.nickname}({record.user})\n{record.text}\n\n"


FORMATS = {"chatlab": chatlab, "desktop": desktop}


def measure(form: str, count: int, per_day: int) -> float:
    """Prints both imports, and returns the first one's seconds per message."""
    with TemporaryDirectory() as folder:
        export, data = Path(folder, "export"), Path(folder, "data")
        with export.open("w", encoding="utf-8") as file:
            file.writelines(FORMATS[form](records(count, END, per_day)))
        first, again = (cost_of([*EVIDENCE, "import", str(export), "--group", GROUP], data) for _ in range(2))
    for label, cost, counts in (("first", first, f" {count} added"), ("again", again, f" 0 added, {count} already")):
        if counts not in cost.output:
            raise SystemExit(f"Expected{counts}, got: {cost.output}")
        print(f"{count:>9,} messages, {label}: {cost.seconds:6.1f} s, {cost.megabytes:4.0f} MB")
    return first.seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--per-day", type=int, default=5000)
    parser.add_argument("--format", choices=FORMATS, default="chatlab")
    options = parser.parse_args()
    small, large = (
        measure(options.format, size, options.per_day) for size in (options.messages // 10, options.messages)
    )
    print(f"Time per message at ten times the size: {large / small:.2f}x (target: linear, under 300 MB)")


if __name__ == "__main__":
    main()
