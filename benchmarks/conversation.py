"""What a request costs as one conversation grows, and which earlier topics 我们刚才聊了什么 still reaches.

The endpoint is a mock, not a model. Its summariser lists the topics in what it is given and drops the oldest when
200 characters are full. The figures show what the plugin sends, and say nothing of how well a model summarises.
"""

import argparse
import asyncio
import re
import tempfile
from itertools import islice, product
from pathlib import Path

from nonebot_plugin_evidence.answers.conversation import Shares, Turn, spoken
from nonebot_plugin_evidence.answers.inquiry import Inquiry
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.language.text import Masked, tokens
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.settings import Settings
from tests.endpoint import Call, MockEndpoint

from .common import GROUP, fill, texts

END = 1_780_000_000
MEMBER = "810000001"
RECAP = "我们刚才聊了什么"
TOPICS = [f"{a}{b}项目" for a, b in product("红橙黄绿青蓝紫黑白灰金银铜铁锡棕粉墨碧翠", "松竹梅兰菊荷柳桃杏枫")]
ANSWER = "".join(islice(texts(1), 12))[:120]
_TOPIC = re.compile("|".join(TOPICS))


def mock(call: Call) -> dict[str, object]:
    if "write_summary" not in call.system:
        return {"text": ANSWER, "refs": ["1"]}
    return {"summary": "问过：" + "、".join(list(dict.fromkeys(_TOPIC.findall(call.user)))[-39:])}


def truncated(turns: list[Turn], room: float) -> str:
    """Plain truncation: the first turn, and as many of the last as fit."""
    kept = len(turns) - 1
    while kept and tokens(spoken([turns[0], *turns[-kept:]])) > room:
        kept -= 1
    return spoken([turns[0], *turns[len(turns) - kept :]])


async def probe(group: Group, endpoint: MockEndpoint, question: str, now: int) -> str:
    """What the question would send at this point. The conversation is put back as it was."""
    path = group.folder / "conversations" / f"{MEMBER}.json"
    before = path.read_bytes()
    await Inquiry(group, Audience(member=MEMBER), question, now).answer()
    path.write_bytes(before)
    return endpoint.calls[-1].system + endpoint.calls[-1].user


async def converse(group: Group, endpoint: MockEndpoint, length: int) -> None:
    shares, turns, sent = Shares.of(group.settings), list[Turn](), {"answer": [0.0], "summary": [0.0]}
    questions = [f"{topic}，{text[:20]}？" for topic, text in zip(TOPICS, texts(2), strict=False)]
    print("| Turn | Request tokens | Truncated | Whole history | Earlier topics reached | Truncated |")
    print("|---|---|---|---|---|---|")
    for number, question in enumerate(questions[:length], 1):
        now = END + 30 * number
        if number in (10, 50, length):
            # The same question each time, so that only the conversation's length differs.
            request = await probe(group, endpoint, questions[0], now)
            rest = tokens(request) - tokens(request[request.index("# 更早的对话") : request.index("# 候选证据")])
            plain = truncated(turns, shares.summary + shares.recent)
            ours, theirs = (
                len(set(_TOPIC.findall(text))) for text in (await probe(group, endpoint, RECAP, now), plain)
            )
            costs = f"{tokens(request):.0f} | {rest + tokens(plain):.0f} | {rest + tokens(spoken(turns)):.0f}"
            print(f"| {number} | {costs} | {ours} of {len(turns)} | {theirs} of {len(turns)} |")
        endpoint.calls.clear()
        inquiry = Inquiry(group, Audience(member=MEMBER), question, now)
        turns.append(Turn(Masked(question), (await inquiry.answer()).text))
        if inquiry.needs_summary:
            await inquiry.summarise()
        for call in endpoint.calls:
            sent["summary" if "write_summary" in call.system else "answer"].append(tokens(call.system + call.user))
    print(
        f"\nLargest request: {max(sent['answer'][:11]):.0f} tokens up to turn 10 and {max(sent['answer']):.0f} in all,"
        f" plus {shares.output} for the answer, of {group.settings.ask_tokens}. The summariser was sent {sum(sent['summary']) / length:.0f} tokens a turn."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=200, choices=range(10, len(TOPICS) + 1), metavar="10..200")
    length, endpoint = parser.parse_args().turns, MockEndpoint()
    endpoint.otherwise = mock
    print("The summariser is a mock that lists topics, not a model.\n")
    with tempfile.TemporaryDirectory() as data:
        ceilings = {"daily_tokens": 10**8, "group_daily_tokens": 10**8}
        workspace = Workspace(Settings(llm_base_url=endpoint.url, llm_model="mock", **ceilings), Path(data))
        fill(workspace.group(GROUP), 5000, END)
        asyncio.run(converse(workspace.group(GROUP), endpoint, length))
        workspace.close()
    endpoint.close()


if __name__ == "__main__":
    main()
