from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.service.ops.health import survey

from ..endpoint import Raw, completion
from ..llm.talk import error, with_liking
from ..support import Chat


async def test_every_database_gives_the_same_problems(open_shared, model_settings, endpoint):
    workspace = open_shared(**model_settings)
    _, cut, failed = chats = [with_liking(Chat(workspace, f"70000000{digit}")) for digit in "123"]
    for number in range(40):
        cut.say(str(820_000_000 + number), f"我明天去把第{number}台服务器的证书续上，{number * 7919}号工单")
    nothing = completion('{"changes": [], "note": ""}').body
    endpoint.then(
        [], Raw(200, {**nothing, "usage": {"prompt_tokens": 600, "completion_tokens": 9}}), error(402, "empty")
    )
    for chat in chats:
        await chat.dream(Window() if chat is failed else None)
    found = [(health.id[-1], [problem.kind for problem in health.problems]) for health in survey(workspace, cut.now)]
    assert found == [("3", ["failed"]), ("2", ["context"]), ("1", [])]
