"""An upload's text in the chat, through a real bot and each gateway."""

import pytest

from ..ask.support import citing
from ..conftest import NEVER
from ..gateways import GATEWAYS, File, Served
from ..loopback import running_bot
from ..support import ANN, BOB, eventually, files_holding
from . import documents, tabled
from .test_uploads import settled, view


@pytest.fixture(scope="module")
def bot(tmp_path_factory, host, shared_endpoint):
    variables = {
        "EVIDENCE_FILE_PRIVATE_HOSTS": host.address,
        "EVIDENCE_LLM_BASE_URL": shared_endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": NEVER,
        "EVIDENCE_ASK_COOLDOWN": "0",
    }
    with running_bot(tmp_path_factory.mktemp("bot"), variables) as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


async def shared(gateway, bot, host, number, files):
    posts = [
        await gateway.upload(number, ANN, File(name, len(content), host.link(Served(content))), ago=60 - place)
        for place, (name, content) in enumerate(files.items())
    ]
    await settled(view(bot, number), len(files))
    return posts


async def reply_to(gateway, number, command):
    await gateway.say(number, BOB, command)
    return await gateway.peer.reply()


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_a_table_on_page_two_is_found_cited_and_recalled(bot, host, endpoint, group_number, kind):
    gateway, room = kind(), f"实验楼{group_number % 1000}室"
    content = tabled.exam_pdf(more=[["大学物理", "6月23日 14:00", room, "闭卷"]])
    async with gateway.connected(bot):
        (post,) = await shared(gateway, bot, host, group_number, {"通知.pdf": content})
        endpoint.then(citing(room, f"在{room}"))
        answer = await reply_to(gateway, group_number, "/ask 物理在哪考啊")
        assert f"文件 通知.pdf 第2页「期末考试安排」：课程：大学物理；考试时间：6月23日 14:00；地点：{room}" in answer
        assert "通知.pdf 第2页" in await reply_to(gateway, group_number, "/memory search 物理")
        await gateway.recall(post)
        assert "没有找到" in await reply_to(gateway, group_number, "/memory search 物理")
        await eventually(lambda: not files_holding(view(bot, group_number).files.folder, room))


async def test_a_member_opens_a_summary_by_number_or_name(bot, host, group_number):
    gateway = GATEWAYS[0]()
    files = {
        "账号名单.csv": "机房账号\n姓名,密码\n王芳,sunflower\n".encode(),
        "扫描名单.pdf": documents.scan(),
    }
    async with gateway.connected(bot):
        await shared(gateway, bot, host, group_number, files)
        listing = await reply_to(gateway, group_number, "/memory files")
        assert [line[:2] for line in listing.splitlines() if "名单" in line] == ["#2", "#1"]
        for command, expected in {
            "/memory file 1": "提纲：机房账号\n开头：机房账号\n姓名：王芳；密码：[密码]",
            "/记忆 文件 账号": "姓名：王芳；密码：[密码]",
            "/记忆 文件 #2": "没有摘要：是扫描件",
            "/memory file 名单": "有 2 个文件的名字相符",
            "/memory file 3": "没有这个文件",
        }.items():
            assert expected in await reply_to(gateway, group_number, command)
