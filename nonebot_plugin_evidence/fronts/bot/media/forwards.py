"""Flatten a merged forward into lines. Its builder chooses each node's author, so no author is shown."""

from collections.abc import Callable, Sequence

from ....gateway.protocol import ForwardNode, Gateway
from ....gateway.results import expecting_shape
from ....journal.forwards import SOMEONE, authors_key
from ....journal.readings import shortened
from ....journal.segments import Segment, read_segments
from ....journal.unread import NotRead
from ....language.markup import MENTION
from .policy import forward_id

MAX_DEPTH, MAX_NODES, MAX_CHARACTERS, MAX_CALLS = 3, 100, 6000, 10
CUT_NOTE = "（转发的内容太多，只读了一部分）"
_NOT_OPENED = "[转发，没读出来]"
_WORDLESS = ("[图片]", "[表情]", "[语音]", "[视频]", "[其他消息]")


class Forward:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._lines: list[tuple[tuple[ForwardNode, ...], str]] = []
        """Each with its node, and every node around that."""
        self._nodes_left, self._calls_left = MAX_NODES, MAX_CALLS
        self._is_cut = False

    async def fetch(self, resource: str) -> None:
        """Raises NotRead."""
        with expecting_shape():
            await self._add(await self._nodes_of(resource), ())

    def text(self, is_left_out: Callable[[ForwardNode], bool]) -> tuple[str, tuple[str, ...]]:
        """With each line's authors, where the protocol names them. Empty if no words remain."""
        lines = [(nodes, text) for nodes, text in self._lines if not any(map(is_left_out, nodes))]
        if all(text in _WORDLESS for _, text in lines):
            return "", ()
        whole = "\n".join(text for _, text in lines)
        is_cut, shown = self._is_cut or len(whole) > MAX_CHARACTERS, shortened(whole, MAX_CHARACTERS)
        keys = [authors_key(node.author for node in nodes) for nodes, text in lines for _ in text.split("\n")]
        authors = tuple(keys[: shown.count("\n") + 1]) if lines[0][0][0].author else ()
        return shown + (f"\n{CUT_NOTE}" if is_cut else ""), authors

    async def _nodes_of(self, resource: str) -> list[ForwardNode]:
        self._calls_left -= 1
        if not (nodes := await self._gateway.forward(resource)):
            raise NotRead("failed")
        return nodes

    async def _add(self, nodes: Sequence[ForwardNode], around: tuple[ForwardNode, ...]) -> None:
        for node in nodes:
            if not self._nodes_left:
                self._is_cut = True
                return
            self._nodes_left -= 1
            nested = [segment for segment in node.segments if segment.get("type") == "forward" or forward_id(segment)]
            content = read_segments([segment for segment in node.segments if segment not in nested])
            text = f"[文件：{content.file.name}]" if content.file else MENTION.sub(SOMEONE, content.text)
            if text := text.strip():
                self._lines.append(((*around, node), shortened(text, MAX_CHARACTERS + 1)))
            for segment in nested:
                await self._add_nested(segment, (*around, node))

    async def _add_nested(self, segment: Segment, around: tuple[ForwardNode, ...]) -> None:
        inlined = (segment.get("data") or {}).get("nodes")
        if len(around) >= MAX_DEPTH or not self._nodes_left or not (inlined or self._calls_left):
            self._is_cut = True
            return
        try:
            await self._add(inlined or await self._nodes_of(forward_id(segment)), around)
        except NotRead:
            self._lines.append((around, _NOT_OPENED))
