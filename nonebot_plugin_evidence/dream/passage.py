"""One batch's way from records to a committed diff."""

import asyncio
import time
from dataclasses import dataclass

from msgspec import structs

from ..errors import EvidenceError, ModerationError
from ..journal.marks import Mark
from ..llm.client import Endpoint
from ..llm.dialects import Question
from ..memory.facts import Change, Source
from ..memory.guards import Guards
from ..memory.runs import Details, Origin, PacketRun
from ..memory.tombstones import without_hidden_words, without_words
from ..memory.usage import Meter
from ..packet.build import build_packet
from ..packet.mask import Masker
from ..packet.rows import Packet, Snapshot
from ..workspace import Group
from . import briefing, builtin, folders
from .batches import Batch, Plan
from .moderation import refused_rows
from .prompt import Verdict

CUT_PROMPT = "模型读到的内容远少于发出的，上下文长度可能太小（Ollama 请调大 OLLAMA_CONTEXT_LENGTH）"
_REFUSED_BACKGROUND = "现有记忆或文件预览没有通过模型服务的内容审核，这次没有给模型看"


@dataclass(frozen=True)
class Prepared:
    packet: Packet
    snapshot: Snapshot
    question: Question[Verdict]


def prepare(group: Group, batch: Batch, now: int) -> Prepared:
    facts = group.facts(now)
    snapshot, settings = group.snapshot(facts), group.settings
    packet = build_packet(
        batch.records,
        snapshot,
        settings.packet_tokens,
        window=batch.window,
        earlier=batch.earlier,
        damage=batch.damage,
        trace=True,
    )
    errors = [record for record in batch.records if record.kind == "error"]
    background = briefing.background(
        packet, facts, group.files.index_lines(), errors, Masker(snapshot.roster, group.id), group.workspace.today(now)
    )
    return Prepared(packet, snapshot, briefing.question(packet.text, settings.llm_max_tokens, background))


class Passage:
    def __init__(self, group: Group, plan: Plan, batch: Batch, *, run: str, origin: Origin, now: int) -> None:
        self._group = group
        self._plan = plan
        self._batch = batch
        self._now = now
        self._began = time.monotonic()
        self.record = PacketRun(
            name="", run=run, origin=origin, started_at=now, model=group.settings.llm_model, details=Details()
        )
        self.changes: list[Change] = []
        self.diff = ""

    async def travel(self) -> None:
        """Afterwards `record.name` is empty if the batch held nothing but commands and the bot's own talk."""
        prepared = await asyncio.to_thread(self._open)
        if not prepared:
            return
        meter = self._group.meter("dream", self._now)
        try:
            verdict = (
                await self._consult(prepared, meter) if self.record.model and prepared.packet.has_evidence else None
            )
            await asyncio.to_thread(self._commit, prepared, verdict, meter)
        except EvidenceError as error:
            await asyncio.to_thread(self._fail, error, meter)
            raise
        self.diff = await asyncio.to_thread(folders.render, self._group, self.record.name)

    def _open(self) -> Prepared | None:
        group, record = self._group, self.record
        while True:
            marks_before = group.journal.mark_count()
            prepared = prepare(group, self._batch, self._now)
            packet, tally = prepared.packet, prepared.packet.tally
            if tally.scanned == tally.dropped["空命令"] + tally.dropped["机器人"]:
                with group.store.writing() as ledger:
                    self._plan.save(ledger, self._batch)
                return None
            name = folders.fresh_name(group, self._now)
            with group.journal.locked():
                # Something recalled or erased while the packet was built must reach neither the disk nor the model.
                if group.journal.mark_count() == marks_before:
                    folders.write_packet(group, name, packet)
                    break
        record.name, record.run = name, record.run or name
        record.scanned, record.kept = tally.scanned, len(packet.rows)
        record.details = Details(
            {str(reason): count for reason, count in (+tally.dropped).items()},
            [[part.record.id for part in row.parts] for row in packet.rows],
        )
        if self._batch.damage.lines:
            record.details.warnings.append(f"聊天记录里有{self._batch.damage.lines}行损坏，已跳过")
        with group.store.writing() as ledger:
            ledger.save_packet(record)
        return prepared

    async def _consult(self, prepared: Prepared, meter: Meter) -> Verdict:
        settings, packet = self._group.settings, prepared.packet
        endpoint = Endpoint(settings, settings.llm_model, self._group.workspace.folder)
        verdicts: dict[tuple[int, ...], Verdict] = {}

        async def passes(numbers: list[int]) -> bool:
            try:
                answer = await endpoint.ask(briefing.question(packet.only(numbers), settings.llm_max_tokens), meter)
            except ModerationError:
                return False
            verdicts[tuple(numbers)] = answer.value
            return True

        try:
            answer = await endpoint.ask(prepared.question, meter)
        except ModerationError:
            everything = [row.number for row in packet.rows]
            has_background = bool(prepared.snapshot.known) or any(row.category == "文件" for row in packet.rows)
            if has_background and await passes(everything):
                self.record.details.warnings.append(_REFUSED_BACKGROUND)
                return verdicts[tuple(everything)]
            if (refused := await refused_rows(everything, passes)) is None:
                raise
            await self._withhold(packet, refused)
            rest = [number for number in everything if number not in refused]
            if not rest:
                return Verdict([], [], "")
            background = prepared.question.user.partition("# 证据包\n")[0]
            answer = await endpoint.ask(
                briefing.question(packet.only(rest), settings.llm_max_tokens, background), meter
            )
        if answer.prompt_was_cut:
            self.record.details.warnings.append(CUT_PROMPT)
        return answer.value

    async def _withhold(self, packet: Packet, numbers: list[int]) -> None:
        marks = [Mark("withhold", self._now, part.record.id) for n in numbers for part in packet.rows[n - 1].parts]
        await asyncio.to_thread(self._group.journal.add_marks, marks)
        self.record.details.warnings.append(
            f"第 {','.join(map(str, numbers))} 行没有通过模型服务的内容审核，以后不再发送"
        )

    def _commit(self, prepared: Prepared, verdict: Verdict | None, meter: Meter) -> None:
        group, packet = self._group, prepared.packet
        masker = Masker(prepared.snapshot.roster, group.id)
        group.settle(self._now)
        with group.store.writing() as ledger:
            # Read inside the transaction: a later tombstone is obeyed only after it, and so sees these changes.
            marks = group.journal.marks()
            source: Source = "model" if self.record.model else "builtin"
            guards = Guards(
                ledger, packet, masker, marks, group.settings.zone, name=self.record.name, source=source, now=self._now
            )
            if verdict:
                guards.apply(sorted(verdict.proposals, key=lambda proposal: max(proposal.lines, default=0)))
            elif not self.record.model:
                guards.apply(builtin.propose(packet, guards.current, masker))
            details = structs.replace(
                self.record.details, refusals=[*(verdict.malformed if verdict else ()), *guards.refusals]
            )
            done = structs.replace(
                self._measured(meter),
                status="done",
                applied=len(ledger.written),
                note=verdict.note if verdict else "",
                details=details,
            )
            erased_meanwhile = marks.erased != prepared.snapshot.marks.erased
            done = without_words(done) if erased_meanwhile else without_hidden_words(done, marks)
            ledger.save_packet(done)
            self._plan.save(ledger, self._batch)
        self.record, self.changes = done, ledger.written

    def _fail(self, error: EvidenceError, meter: Meter) -> None:
        self.record = structs.replace(self._measured(meter), status="failed", error=error.chinese)
        with self._group.store.writing() as ledger:
            ledger.save_packet(self.record)
        folders.render(self._group, self.record.name)

    def _measured(self, meter: Meter) -> PacketRun:
        seconds = time.monotonic() - self._began
        return structs.replace(
            self.record,
            seconds=seconds,
            calls=meter.calls,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
        )
