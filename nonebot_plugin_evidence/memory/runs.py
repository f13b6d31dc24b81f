"""What is kept about each run: enough to write its note again without its folder."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

from ..language.costs import USAGE_COUNTS, Usage
from ..language.kinds import FactKind
from .facts import Evidence

_COUNTS = ("seconds", "scanned", "kept", "applied", "calls", *USAGE_COUNTS)
Origin = Literal["chat", "nightly", "early", "cli", "console", "review"]
Status = Literal["started", "done", "failed", "interrupted", "undone"]


class Refusal(Struct, frozen=True):
    guard: str
    reason: str
    op: str = ""
    subject: str = ""
    text: str = ""
    lines: tuple[int, ...] = ()
    records: tuple[str, ...] = ()
    why: str = ""
    """The second opinion's own words. Like `text`, they may repeat a row."""
    fact: int = 0
    """The fact that it would have changed."""
    kind: FactKind = FactKind.BACKGROUND
    wording: str = ""
    """`text` whole and unmasked, as it would have been stored."""
    due: str = ""
    due_time: str = ""
    until: str = ""
    topic: str = ""
    evidence: tuple[Evidence, ...] = ()
    """Without the quotes, which are read from the journal when they are needed."""
    quote: str = ""
    """What the model gave as the quote, masked as it wrote it."""
    accepted_as: int = 0
    """The fact's number, once an admin has overruled the refusal."""

    @property
    def is_settled(self) -> bool:
        """A window that is read again offers what was stored or undone the first time, which is no fault."""
        return self.guard in ("counted", "undone")


class Details(Struct):
    dropped: dict[str, int] = {}
    rows: list[list[str]] = []
    """The messages in each of the packet's rows."""
    refusals: list[Refusal] = []
    warnings: list[str] = []
    undone_at: int = 0
    subject: str = ""
    """Of a review: whose profile it read, how many facts, and the group's last change at the time."""
    reviewed: int = 0
    last_change: int = 0


class PacketRun(Struct, kw_only=True):
    """What became of one packet. `name` is its folder; a run's packets share `run`, the name of its first."""

    name: str
    run: str
    origin: Origin
    status: Status = "started"
    started_at: int
    seconds: float = 0.0
    scanned: int = 0
    kept: int = 0
    applied: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    estimated_tokens: int = 0
    priced_tokens: int = 0
    cost: int = 0
    model: str = ""
    """Empty for the built-in updater."""
    note: str = ""
    error: str = ""
    details: Details
    rendered: bool = False

    @property
    def usage(self) -> Usage:
        return Usage(*(getattr(self, count) for count in USAGE_COUNTS))


class RunStatus(Struct):
    """How a group's runs have been going."""

    last_fact: int = 0
    last_change: int = 0
    last_attempt: int = 0
    last_success: int = 0
    last_nightly: int = 0


def by_run(packets: Iterable[PacketRun]) -> list[PacketRun]:
    """Packets, newest first, summed into one entry per run. It has the status of the run's last packet."""
    runs: dict[str, PacketRun] = {}
    for packet in packets:
        run = runs.setdefault(packet.run, structs.replace(packet, name=packet.run, **dict.fromkeys(_COUNTS, 0)))
        run.status = "undone" if packet.status == "undone" else run.status
        for count in _COUNTS:
            setattr(run, count, getattr(run, count) + getattr(packet, count))
    return list(runs.values())
