import re

from nonebot_plugin_evidence.answers.inquiry import Inquiry
from nonebot_plugin_evidence.files.upload_store import EXTRACTED, SUMMARY, UploadEntry
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import edits

from ..support import ANN, CAT, OWNER, add_fact

APART = 90_000
"""Seconds after which a message belongs to another exchange."""
ADMIN = edits.Person(OWNER, True)
LINE = re.compile(r"^(\d+) (用户[A-Z]+|某成员)：(.*)$", re.MULTILINE)


def search(chat, query, budget=600, member=None, for_model=False):
    audience = Audience(member=member or "", is_admin=not member)
    return Retrieval(chat.group, chat.now, (audience.through_a_model() if for_model else audience).searching()).search(
        query, budget
    )


def found(chat, query, *arguments, **options):
    return [hit.text for hit in search(chat, query, *arguments, **options)]


def best(chat, query, **options):
    return max(search(chat, query, **options), key=lambda hit: hit.score)


def chatter(chat, count, text="随便聊聊第{}件琐事", user=CAT):
    start = chat.now + APART
    chat.group.record([chat.message(user, text.format(number), time=start + number) for number in range(count)])
    chat.now += APART


def note(chat, subject, text):
    return add_fact(chat.group, ADMIN, subject, text, chat.now)


def upload(chat, user, name, text):
    record = chat.say(user, "[文件]", kind="file", file=Upload(name, 100))
    entry = UploadEntry(record=record.id, user=user, time=record.time, name=name)
    (content := chat.group.files.download_folder(entry)).mkdir(parents=True)
    (content / SUMMARY).write_text(f"# {name}\n\n## 开头\n\n{text}\n", "utf-8")
    (content / EXTRACTED).write_text(text + "\n", "utf-8")
    chat.group.files.finish(entry, "extracted", content, f"{record.seq:012x}")
    return record


async def ask(chat, question, member=ANN, **options):
    chat.now += 30
    audience = Audience(member=member, is_admin=options.pop("is_admin", False), is_alone=options.pop("is_alone", False))
    inquiry = Inquiry(chat.group, audience, question, chat.now, **options)
    reply = await inquiry.answer()
    if inquiry.needs_summary:
        await inquiry.summarise()
    return reply


def section(call, title):
    return re.search(rf"^# {title}\n(.*?)^# ", call.user, re.DOTALL | re.MULTILINE)[1].strip()


def citing(words, text):
    """A step for the mock endpoint: an answer that cites the candidate holding `words`."""
    return lambda call: {"text": text, "refs": [re.search(rf"^(\d+) \S+：.*{words}", call.user, re.MULTILINE)[1]]}


def is_summary(call):
    return "write_summary" in call.system
