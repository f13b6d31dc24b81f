"""Find this plugin's commands in OneBot messages."""

from nonebot.adapters.onebot.v11 import Message
from nonebot.rule import TrieRule

from ..chat.own_reminders import wish_in
from ..chat.parsing import ANSWER_HEADING, Command, Parser
from ..language.markup import mention, typed
from ..language.remembering import asked_to_remember
from .events import Fields

_MESSAGES_KEPT = 2000


def command_in(fields: Fields, parser: Parser, ask_on_mention: bool) -> Command | None:
    """Reads the adapter's `message`, which has lost a leading nickname or mention of this account."""
    message = fields["message"]
    if [segment.type for segment in message[:2]] == ["reply", "at"]:
        message = message[2:]  # QQ adds the mention, and the adapter leaves it in when get_msg fails.
    text = _text_of(message).lstrip().removeprefix(mention(str(fields.get("self_id"))))
    if command := parser.parse(text):
        return command
    if fields.get("to_me") and parser.could_be_question(text) and (wish := wish_in(text)):
        return Command("memory", f"remind {wish}", chinese=not text.isascii())
    if fields.get("to_me") and (words := asked_to_remember(text)) is not None:
        return Command("memory", f"remember {words}".strip(), chinese=True)
    return Command("ask", text.strip()) if is_question(fields, parser, ask_on_mention) else None


def is_for_us(fields: Fields, parser: Parser, ask_on_mention: bool) -> bool:
    """Fetched history has no adapter's `message`, and is judged by its text alone."""
    return isinstance(fields.get("message"), Message) and bool(command_in(fields, parser, ask_on_mention))


def registered_command(text: str) -> str:
    """The longest command that a plugin has registered with NoneBot and the text starts with."""
    return str(TrieRule.prefix.longest_prefix(text).key or "")


def is_question(fields: Fields, parser: Parser, ask_on_mention: bool) -> bool:
    """A reply to one of our answers, or a mention where the operator allows that."""
    message, reply = fields.get("message"), fields.get("reply")
    if not fields.get("to_me") or not isinstance(message, Message):
        return False
    account = str(fields.get("self_id"))
    if reply and str(reply.sender.user_id) == account:
        # QQ adds a mention to a reply, so one to another plugin's message is not a question for us.
        is_ours = reply.message.extract_plain_text().startswith(ANSWER_HEADING)
    else:
        is_ours = ask_on_mention and any(
            segment.type == "at" and str(segment.data.get("qq")) == account for segment in fields["original_message"]
        )
    return is_ours and parser.could_be_question(_text_of(message))


def _text_of(message: Message) -> str:
    pieces = (
        typed(str(segment.data.get("text", ""))) if segment.type == "text" else mention(str(segment.data.get("qq")))
        for segment in message
        if segment.type == "text" or (segment.type == "at" and str(segment.data.get("qq")).isdecimal())
    )
    return "".join(pieces).replace("\u3000", " ")


class AnsweredMessages:
    """Lets the first of several accounts in a group answer a message, and no account answer it twice."""

    def __init__(self) -> None:
        self._answered_by: dict[object, tuple[str, set[int]]] = {}

    def is_first(self, message: object, bot: str, message_id: int) -> bool:
        owner, answered = self._answered_by.setdefault(message, (bot, set()))
        if len(self._answered_by) > _MESSAGES_KEPT:
            del self._answered_by[next(iter(self._answered_by))]
        is_new = owner == bot and message_id not in answered
        answered.add(message_id)
        return is_new
