"""A chat plugin with the group's memory. Copy it among your plugins, and set CHAT_BASE_URL, CHAT_API_KEY and CHAT_MODEL."""

from nonebot import get_driver, on_command, require
from nonebot.adapters.onebot.v11 import GroupMessageEvent, Message, MessageSegment
from nonebot.params import CommandArg
from openai import AsyncOpenAI

require("nonebot_plugin_evidence")
from nonebot_plugin_evidence import get_context  # noqa: E402

config = get_driver().config
client = AsyncOpenAI(base_url=config.chat_base_url, api_key=str(config.chat_api_key))
chat = on_command("chat", force_whitespace=True, block=True)


@chat.handle()
async def answer(event: GroupMessageEvent, argument: Message = CommandArg()) -> None:  # noqa: B008
    question = argument.extract_plain_text().strip()
    if not question:
        await chat.finish("想聊什么？")
    memory = await get_context(event.group_id, event.user_id, question)
    completion = await client.chat.completions.create(
        model=config.chat_model,
        messages=[
            {"role": "system", "content": f"你是群里的聊天助手，回答要简短。\n{memory.text}"},
            {"role": "user", "content": memory.question},
        ],
    )
    # As a text segment, so that nothing the model writes is taken for a CQ code.
    await chat.finish(MessageSegment.text(memory.with_names(completion.choices[0].message.content or "……")))
