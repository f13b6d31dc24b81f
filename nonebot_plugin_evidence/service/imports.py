"""An uploaded export on its way into a journal: it is read, waits for a choice of chat and group, and is merged."""

import asyncio
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Literal, TypeVar

from ..errors import BusyError, EvidenceError, InputError, StorageError
from ..files.importers.entries import Chat
from ..files.importers.staging import Export, Merged, merge
from ..files.upload_store import stored_name
from ..memory.workspace import Group
from ..messages import FOR_CONSOLE
from ..system.threads import in_thread
from .core import ARRIVALS, Service, index_later

T = TypeVar("T")
MAX_MEGABYTES = 200
WAIT_MINUTES = 15
_AT_ONCE = 3
_KEPT = 20


class Import:
    """The file is removed once it is read. Its messages wait in the export's scratch database, which has no name."""

    def __init__(self, service: Service, name: str, suggested_group: str) -> None:
        self.stage: Literal["reading", "choosing", "merging", "done", "failed"] = "reading"
        self.name, self.suggested_group = stored_name(name), suggested_group
        self.count = 0
        """Messages that the present stage has dealt with."""
        self.chats: list[Chat] = []
        self.chosen: tuple[Chat, Group] | None = None
        self.merged = Merged()
        self.error = EvidenceError("The import crashed.")
        self.export: Export
        self.problem = ""
        """Where the first unreadable record is."""
        self.doubted = ""
        """The choice that was last warned of. Sending it back confirms it."""
        self._service = service
        self._decided = asyncio.Event()
        # One thread, since SQLite wants that, and so that closing waits for a step that is still going.
        self._thread = ThreadPoolExecutor(1, initializer=FOR_CONSOLE.set, initargs=(True,))

    @property
    def has_ended(self) -> bool:
        return self.stage in ("done", "failed")

    async def choose(self, number: int, group_id: str, confirmed: str) -> None:
        """Without `group_id`, the chat goes into the group whose number it gives."""
        self._check_waiting()
        if not 0 <= number < len(self.chats):
            raise InputError("No chat is chosen.", "请选一个群聊")
        chat = self.chats[number]
        if not (group_id or chat.id.isdecimal()):
            raise InputError("The export does not give the group's number.", "文件里没有这个群的群号，请填上")
        if not (group_id or chat.id).isdecimal():
            raise InputError("That is not a group number.", "群号应该是一串数字")
        group = self._service.workspace.group(group_id or chat.id)
        warning = await self._step(self.export.mismatch, chat, group.id, group.journal)
        self._check_waiting()
        self.doubted = f"{number} {group.id}" if warning else ""
        if warning and confirmed != self.doubted:
            raise InputError("The export seems to be another group's.", f"还没有导入。{warning.rstrip('。')}")
        self.chosen, self.stage, self.count = (chat, group), "merging", 0
        self._decided.set()

    def cancel(self) -> None:
        self._check_waiting()
        self.stage, self.error = "failed", InputError("Cancelled.", "已取消，什么都没有导入")
        self._decided.set()

    async def run(self, folder: TemporaryDirectory[str]) -> None:
        try:
            await self._step(self._read, folder)
            self.stage = "choosing"
            await asyncio.wait_for(self._decided.wait(), WAIT_MINUTES * 60)
            if self.chosen:
                chat, group = self.chosen
                self.merged = await self._step(merge, self.export, chat, group.journal, group.writer, self._advance)
                if self.merged.added > ARRIVALS:
                    await self._step(index_later, group)
                self.stage = "done"
        except asyncio.TimeoutError:
            self.error = InputError("Nothing was chosen in time.", "等得太久了，什么都没有导入，请重新上传")
        except EvidenceError as error:
            self.error = error
        finally:
            self.stage = "done" if self.stage == "done" else "failed"
            self._thread.submit(lambda: self.export.close())
            self._thread.shutdown(wait=False)

    async def _step(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    def _read(self, folder: TemporaryDirectory[str]) -> None:
        with folder:
            self.export = Export(Path(folder.name) / self.name)
            self.export.load(self._service.settings.zone, self._advance)
        self.chats = sorted(self.export.groups(), key=lambda chat: -self.export.messages[chat])
        self.problem = self.export.problem()

    def _advance(self, messages: int) -> None:
        if self.has_ended:
            raise EvidenceError("The process is stopping.")
        self.count += messages

    def _check_waiting(self) -> None:
        if self.stage != "choosing":
            raise InputError("The import is not waiting for a choice.", "这次导入已经开始或者结束了")


class Imports:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.latest: dict[str, Import] = {}

    async def start(self, key: str, name: str, content: BinaryIO, suggested_group: str) -> None:
        if not name:
            raise InputError("No file was chosen.", "请先选一个导出的文件")
        if sum(not job.has_ended for job in self.latest.values()) >= _AT_ONCE:
            raise BusyError("Too many imports are open.", f"已经有 {_AT_ONCE} 个导入没有结束，请先完成或取消它们")
        job = Import(self._service, name, suggested_group)
        folder = await in_thread(_saved, job.name, content)
        for old in [old for old, other in self.latest.items() if other.has_ended][:-_KEPT]:
            del self.latest[old]
        self.latest[key] = job
        self._service.spawn(job.run(folder))


def too_large() -> InputError:
    return InputError(
        "The file is too large.", f"文件超过了 {MAX_MEGABYTES} MB，请分段导出，或者用 evidence import 导入"
    )


def _saved(name: str, content: BinaryIO) -> TemporaryDirectory[str]:
    try:
        with ExitStack() as on_failure:
            folder = TemporaryDirectory(prefix="evidence-import-")
            on_failure.callback(folder.cleanup)
            with (Path(folder.name) / name).open("wb") as file:
                shutil.copyfileobj(content, file)
                if file.tell() > MAX_MEGABYTES * 2**20:
                    raise too_large()
            on_failure.pop_all()
    except OSError as error:
        raise StorageError(
            "Cannot save the upload: {error}.", "临时目录写不进去，请检查磁盘空间", error=error
        ) from None
    return folder
