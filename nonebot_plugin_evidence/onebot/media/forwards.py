"""Flatten a merged forward into lines. Its builder chooses each node's author, so no author is shown."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...journal.forwards import SOMEONE, authors_key
from ...journal.readings import shortened
from ...journal.unread import NotRead
from ...language.markup import MENTION
from ..events import segments_of
from ..segments import Segment, read_segments
from .calls import Calls
from .parts import forward_id

MAX_DEPTH, MAX_NODES, MAX_CHARACTERS, MAX_CALLS = 3, 100, 6000, 10
CUT_NOTE = "（转发的内容太多，只读了一部分）"
_NOT_OPENED = "[转发，没读出来]"
_WORDLESS = ("[图片]", "[表情]", "[语音]", "[视频]", "[其他消息]")


class _Line(NamedTuple):
    authors: tuple[str, ...]
    """Whom its node, and each node around that, claims to be by."""
    text: str


class Forward:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._lines: list[_Line] = []
        self._nodes_left, self._calls_left = MAX_NODES, MAX_CALLS
        self._is_cut = False

    async def fetch(self, resource: str) -> None:
        """Raises NotRead."""
        try:
            await self._add_nodes(await self._nodes_of(resource), ())
        except (AttributeError, TypeError, ValueError, RecursionError) as error:
            raise NotRead("malformed") from error

    def text(self, left_out: Collection[str]) -> tuple[str, tuple[str, ...]]:
        """With each line's authors, and without the nodes of a member in `left_out`. Empty if no words remain."""
        nodes = [line for line in self._lines if not any(author in left_out for author in line.authors)]
        if all(node.text in _WORDLESS for node in nodes):
            return "", ()
        whole = "\n".join(node.text for node in nodes)
        is_cut = self._is_cut or len(whole) > MAX_CHARACTERS
        text = shortened(whole, MAX_CHARACTERS)
        authors = [key for node in nodes for key in [authors_key(node.authors)] * (node.text.count("\n") + 1)]
        return text + (f"\n{CUT_NOTE}" if is_cut else ""), tuple(authors[: text.count("\n") + 1])

    async def _nodes_of(self, resource: str) -> list[Any]:
        self._calls_left -= 1
        result = await self._calls.call("get_forward_msg", id=resource)
        nodes = result.get("messages", result.get("message")) if isinstance(result, Mapping) else None
        if not isinstance(nodes, list):
            raise NotRead("malformed")
        if not nodes:
            raise NotRead("failed")
        return nodes

    async def _add_nodes(self, nodes: list[Any], around: tuple[str, ...]) -> None:
        for item in nodes:
            if not self._nodes_left:
                self._is_cut = True
                return
            self._nodes_left -= 1
            node = item["data"] if item.get("type") == "node" and "data" in item else item
            author = node.get("user_id") or node.get("uin") or (node.get("sender") or {}).get("user_id")
            await self._add_segments(segments_of(node.get("message") or node.get("content")), (*around, str(author)))

    async def _add_segments(self, segments: list[Segment], authors: tuple[str, ...]) -> None:
        nested = [segment for segment in segments if segment.get("type") in ("forward", "node") or forward_id(segment)]
        content = read_segments([segment for segment in segments if segment not in nested])
        text = f"[文件：{content.file.name}]" if content.file else MENTION.sub(SOMEONE, content.text)
        if text := text.strip():
            self._lines.append(_Line(authors, shortened(text, MAX_CHARACTERS + 1)))
        for segment in nested:
            await self._add_nested(segment, authors)

    async def _add_nested(self, segment: Segment, authors: tuple[str, ...]) -> None:
        # NapCat inlines a nested forward, and refuses to fetch it by its own id.
        inlined = [segment] if segment["type"] == "node" else (segment.get("data") or {}).get("content")
        is_inlined = bool(inlined) and isinstance(inlined, list)
        if len(authors) >= MAX_DEPTH or not self._nodes_left or not (is_inlined or self._calls_left):
            self._is_cut = True
            return
        try:
            await self._add_nodes(
                list(inlined or ()) if is_inlined else await self._nodes_of(forward_id(segment)), authors
            )
        except NotRead:
            self._lines.append(_Line(authors, _NOT_OPENED))
