"""One batch's way from records to a committed diff."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from ..errors import EvidenceError, ModerationError, StorageError
from ..journal.marks import Mark
from ..language.text import Masked
from ..llm.client import Answer, Endpoint
from ..memory.facts import Change, Source
from ..memory.runs import Details, Origin, PacketRun
from ..memory.tombstones import without_hidden_words, without_words
from ..memory.usage import Meter
from ..workspace import Group
from . import briefing, folders
from .batches import Batch, Plan
from .builtin import updater
from .checking import check
from .guards.rules import Guards
from .moderation import Piece, Screening, digest
from .preparing import HIDDEN, Prepared, prepare
from .prompt import Proposed

CUT_PROMPT = "模型读到的内容远少于发出的，上下文长度可能太小（Ollama 请调大 OLLAMA_CONTEXT_LENGTH）"
_MAX_HIDDEN = 2000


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
        self.is_committed = False

    async def travel(self) -> None:
        """Afterwards `record.name` is empty if the batch held nothing but commands and the bot's own talk."""
        prepared = await asyncio.to_thread(self._open)
        if not prepared:
            self.is_committed = True
            return
        meter = self._group.meter("dream", self._now)
        try:
            verdict = None
            if self.record.model and prepared.packet.has_evidence:
                verdict = await check(self._group, prepared, await self._consult(prepared, meter), meter, self._now)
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
                with group.store.writing() as transaction:
                    self._plan.save(transaction, self._batch)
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
        with group.store.writing() as transaction:
            transaction.save_packet(record)
        return prepared

    async def _consult(self, prepared: Prepared, meter: Meter) -> Proposed:
        settings = self._group.settings
        endpoint = Endpoint(settings, settings.llm_model, self._group.workspace.folder)

        async def ask(text: Masked, pieces: Sequence[Piece] | None) -> Answer[Proposed]:
            background = "" if pieces is None else await asyncio.to_thread(prepared.background, pieces)
            return await endpoint.ask(briefing.question(text, settings.llm_max_tokens, background), meter)

        try:
            answer = await endpoint.ask(prepared.question, meter)
        except ModerationError:
            screening = Screening(prepared.packet, prepared.pieces, ask)
            try:
                verdict = await screening.verdict()
            finally:
                # What was found stays found, even if the last call fails.
                await asyncio.to_thread(self._withhold, screening)
            if verdict is None:
                raise
            return verdict
        if answer.prompt_was_cut:
            self.record.details.warnings.append(CUT_PROMPT)
        return answer.value

    def _withhold(self, screening: Screening) -> None:
        parts = [part for row in screening.packet.rows if row.number in screening.rows for part in row.parts]
        self._group.journal.add_marks([Mark("withhold", self._now, part.record.id) for part in parts])
        if screening.hidden:
            with self._group.store.writing() as transaction:
                hidden = [*transaction.position(*HIDDEN).split(), *map(digest, screening.hidden)]
                transaction.set_position(*HIDDEN, " ".join(hidden[-_MAX_HIDDEN:]))
        self.record.details.warnings += screening.warnings

    def _commit(self, prepared: Prepared, verdict: Proposed | None, meter: Meter) -> None:
        group, packet, masker = self._group, prepared.packet, prepared.masker
        group.settle(self._now)
        with group.store.writing() as transaction:
            # Read inside the transaction: a later tombstone is obeyed only after it, and so sees these changes.
            marks = group.journal.marks()
            source: Source = "model" if self.record.model else "builtin"
            guards = Guards(
                transaction,
                packet,
                masker,
                marks,
                group.settings.zone,
                name=self.record.name,
                source=source,
                now=self._now,
            )
            if verdict:
                guards.apply(verdict.proposals)
            elif not self.record.model:
                guards.apply(updater.propose(packet, guards.current, masker, self._batch.earlier + self._batch.records))
            details = structs.replace(
                self.record.details, refusals=[*(verdict.refusals if verdict else ()), *guards.refusals]
            )
            done = structs.replace(
                self._measured(meter),
                status="done",
                applied=len(transaction.written),
                note=verdict.note if verdict else "",
                details=details,
            )
            erased_meanwhile = marks.erased != prepared.snapshot.marks.erased
            done = without_words(done) if erased_meanwhile else without_hidden_words(done, marks)
            transaction.save_packet(done)
            self._plan.save(transaction, self._batch)
        self.record, self.changes, self.is_committed = done, transaction.written, True

    def _fail(self, error: EvidenceError, meter: Meter) -> None:
        self.record = structs.replace(self._measured(meter), status="failed", error=error.chinese)
        # The first error is the one to report. The next run finishes whatever cannot be written now.
        with suppress(StorageError):
            with self._group.store.writing() as transaction:
                transaction.save_packet(self.record)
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
