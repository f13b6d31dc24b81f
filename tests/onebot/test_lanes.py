"""The queue in which media waits."""

from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.onebot.media.lanes import MAX_WAITING, Lane, Source


async def test_a_flood_is_bounded_and_counted_and_holds_up_no_other_source():
    lane = Lane()
    for number in range(MAX_WAITING + 50):
        lane.add(Source("1"), Record(id=str(number), kind="message", time=0))
    lane.add(Source("1", is_notable=True), Record(id="admin's", kind="message", time=0))
    lane.add(Source("2"), Record(id="elsewhere", kind="message", time=0))
    turns = [await lane.take() for _ in range(MAX_WAITING + 2)]
    assert [turn.message.id for turn in turns[:4]] == ["0", "admin's", "elsewhere", "1"]
    assert [turn.lost for turn in turns if turn.lost] == [50]
