"""How many labelled facts reach the packet, each chat scored by weights that were fitted without it."""

import argparse
import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec import structs

from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.text import clip, tokens
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings
from training.chats import HELD_OUT, Chat, read_corpus, read_set
from training.fit import examples_of, fit
from training.measure import holds, measure

FOLDS = 6
SIZES = (1, 2, 3, 4, 6, 8)
HEADLINE = 4
_ROW_TOKENS = 24
BASELINES: dict[str, Callable[[Record], float]] = {
    "longest lines": lambda r: -len(r.text),
    "newest lines": lambda r: -r.seq,
}


def baseline(chat: Chat, size: int, order: Callable[[Record], float]) -> int:
    """Rows of the same cost, chosen by a simple rule."""
    room, lines = size * len(chat.records) - 110.0, []
    for record in sorted(chat.records, key=order):
        line = clip(record.text, 64)
        if (room := room - _ROW_TOKENS - tokens(line)) < 0:
            break
        lines.append(line)
    texts = {record.id: record.text for record in chat.records}
    return sum(any(holds(line, texts[record]) for record in evidence for line in lines) for _, evidence in chat.facts)


def built_in(chat: Chat) -> Counter[str]:
    """What the built-in updater stores, by the labels of the messages that it cites."""
    with TemporaryDirectory() as folder:
        workspace = Workspace(Settings(), Path(folder))
        copies = [structs.replace(record, message_id=str(record.seq)) for record in chat.records]
        workspace.group("1").record(copies)
        changes = asyncio.run(dream(workspace.group("1"), copies[-1].time, "cli")).changes
        workspace.close()
    originals = {copy.id: record.id for copy, record in zip(copies, chat.records, strict=True)}
    cited = {originals[words.record] for change in changes for words in change.evidence if words.authorises}
    return Counter(
        stored=sum(not cited.isdisjoint(evidence) for _, evidence in chat.facts),
        lines=len(cited),
        traps=sum(chat.labels[record] == "X" for record in cited),
        unlabelled=sum(chat.labels[record] == "-" for record in cited),
    )


def plot(curves: dict[str, dict[str, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((3.3 * len(curves), 3.2), layout="constrained")
    for axes, (name, lines) in zip(
        figure.subplots(1, len(curves), sharey=True, squeeze=False)[0], curves.items(), strict=True
    ):
        for label, shares in lines.items():
            axes.plot(SIZES, [100 * share for share in shares], marker="o", markersize=4, label=label)
        axes.axvline(HEADLINE, color="0.8", zorder=0)
        axes.set(title=name, xlabel="packet tokens per message", ylim=(0, 100))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("clear facts kept (%)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="labelled sets, as training/README.md describes")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    outside = [chat for folder in options.sets for chat in read_set(folder)]
    corpus, examples = list(map(examples_of, read_corpus())), list(map(examples_of, outside))
    counts: dict[str, Counter[object]] = {}

    def score(chat: Chat) -> None:
        total = counts.setdefault(chat.source, Counter())
        total.update(built_in(chat))
        for size in SIZES:
            measured = measure(chat, size)
            total.update(measured if size == HEADLINE else {})
            total.update(
                {
                    ("selector", size): measured["kept"],
                    **{(name, size): baseline(chat, size, order) for name, order in BASELINES.items()},
                }
            )

    for fold in range(min(FOLDS, len(outside))):
        weights = fit(corpus + [example for at, example in enumerate(examples) if at % FOLDS != fold])
        with patch("nonebot_plugin_evidence.packet.scorer.weights", return_value=weights) as refitted:
            for chat in outside[fold::FOLDS]:
                score(chat)
        refitted.assert_called()  # The shipped weights learnt from these chats.
    for chat in read_corpus(HELD_OUT):
        score(chat)
    curves = {
        source: {name: [total[name, size] / total["facts"] for size in SIZES] for name in ("selector", *BASELINES)}
        for source, total in counts.items()
    }
    for source, total in counts.items():
        print(
            f"{source}: kept {total['kept']}/{total['facts']}, in the right class {total['right_class']}, by message id {total['exact']}"
        )
        print(
            f"  built-in updater: {total['stored']}/{total['facts']} clear facts; of the {total['lines']} lines that it"
            f" stored, {total['traps']} are traps and {total['unlabelled']} unlabelled"
        )
        for name, shares in curves[source].items():
            print(
                f"  {name}: " + ", ".join(f"{share:.0%} at {size}" for size, share in zip(SIZES, shares, strict=True))
            )
    if options.plot:
        plot({source: lines for source, lines in curves.items() if source != "corpus" or not outside}, options.plot)


if __name__ == "__main__":
    main()
