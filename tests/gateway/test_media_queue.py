"""The queue in which media waits."""

from nonebot_plugin_evidence.fronts.bot.media.reader import MAX_WAITING, MediaQueue
from nonebot_plugin_evidence.journal.records import Record


async def test_a_flood_is_bounded_and_counted_and_holds_up_no_other_source():
    queue = MediaQueue()
    for number in range(MAX_WAITING + 50):
        queue.add("1", Record(id=str(number), kind="message", time=0))
    queue.add("1", Record(id="admin's", kind="message", time=0), is_notable=True)
    queue.add("2", Record(id="elsewhere", kind="message", time=0))
    turns = [await queue.take() for _ in range(MAX_WAITING + 2)]
    assert [message.id for _, message, _ in turns[:4]] == ["0", "admin's", "elsewhere", "1"]
    assert [lost for *_, lost in turns if lost] == [50]
