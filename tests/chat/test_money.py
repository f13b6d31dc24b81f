"""Who is told what the model costs, through a running bot. Each call to the mock costs ¥0.0048."""

import asyncio

from ..endpoint import Raw, answer
from ..llm.talk import LIKING, remember
from ..room import SUPERUSER
from ..support import OWNER, evidence
from .test_private import account_in, start


async def test_sums_reach_admins_who_ask_and_the_ceiling_stops_members_in_plain_words(tmp_path, endpoint):
    variables = {
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_PRICE_INPUT": "￥2",
        "EVIDENCE_PRICE_OUTPUT": "8元",
        "EVIDENCE_MONTHLY_YUAN": "0.1",
        "EVIDENCE_PRIVATE_CHATS": "true",
    }
    endpoint.otherwise = remember
    with start(tmp_path, **variables) as bot:
        async with account_in(bot, "一班") as (gateway, room):
            member = gateway.newcomer(room)
            gateway.roles[room.number][str(SUPERUSER)] = "member"
            await room.say(member, LIKING)
            assert "最多花费 ¥0.0" in await room.ask(OWNER, "/dream preview")
            for user in (OWNER, SUPERUSER):
                await gateway.ask(user, f"/memory switch {room.number}")
            assert "最多花费 ¥0.0" in await gateway.ask(OWNER, "/dream preview")
            public = [await room.dream()]
            for status in (await gateway.ask(OWNER, "/dream status"), await room.ask(SUPERUSER, "/dream status")):
                assert "本月花费：¥0.0096" in status and "所有群" not in status
            assert "所有群本月：¥0.0096（上限 ¥0.10）" in await gateway.ask(SUPERUSER, "/dream status")
            assert "4200 tokens，¥0.0096" in await room.ask(OWNER, "/dream log")
            public.append(await gateway.ask(member, "/dream status"))

            plan = endpoint.plan
            endpoint.plan = lambda call: spending(call, plan, 50_000)
            endpoint.calls.clear()
            public.append(await room.ask(member, "/ask 我喜欢喝什么乌龙茶"))
            assert "这个月的额度不够了" in public[-1]
            await room.say(member, "我对花生过敏")
            await room.ask(OWNER, "/dream")
            sent = [await asyncio.wait_for(gateway.peer.sent.get(), 60) for _ in range(2)]
            (alert,) = (str(message) for message in sent if message.get("user_id") == int(SUPERUSER))
            assert "每月上限 ¥0.10" in alert and not endpoint.calls
            public += [str(message) for message in sent if str(message) != alert]
            assert "¥" not in "".join(public)
        doctor = evidence(tmp_path, "doctor", **variables, EVIDENCE_DATA_DIR=str(bot.data)).stdout
        assert "This month: ¥0.11" in doctor and "Raise EVIDENCE_MONTHLY_YUAN" in doctor and not endpoint.calls


def spending(call, arguments, tokens):
    return Raw(200, {**answer(call, arguments).body, "usage": {"prompt_tokens": tokens, "completion_tokens": 1}})
