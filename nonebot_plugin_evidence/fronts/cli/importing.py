"""`evidence import`."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...files.importers.staging import Export, merge
from ...messages import say
from .common import confirm, group_numbers, progress, tell, workspace
from .options import Yes


def import_file(
    path: Annotated[Path, Argument(metavar="FILE", help="From QQ desktop, qq-chat-exporter, ChatLab or chatrecorder.")],
    group_id: Annotated[str, Option("--group", metavar="G", help="Into this group. Default: the export's own.")] = "",
    chat_name: Annotated[str, Option("--chat", metavar="NAME", help="Which chat, if the file holds several.")] = "",
    yes: Yes = False,
) -> None:
    with workspace() as opened, closing(Export(path)) as export:
        if group_id:
            opened.group(group_id)
        with progress() as bar:
            export.load(opened.settings.zone, partial(bar.advance, bar.add_task("Reading", total=None)))
        chat = export.choose(group_id, chat_name)
        if not (group_id or chat.id.isdigit()):
            # Not even the only group is assumed: the export may be of another, and an import cannot be undone.
            known = ", ".join(group_numbers(opened)) or say("none")
            raise InputError(
                "{path} does not give the number of the group {chat}. Add --group NUMBER. Known groups: {known}.",
                path=path.name,
                chat=chat,
                known=known,
            )
        group = opened.group(group_id or chat.id)
        if warning := export.mismatch(chat, group.id, group.journal):
            # A script has named the group, and has nobody to ask.
            (tell if yes or not sys.stdin.isatty() else confirm)(warning)
        with progress() as bar:
            task = bar.add_task("Importing", total=export.messages[chat])
            merged = merge(export, chat, group.journal, group.writer, partial(bar.advance, task))
    print(f"Group {group.id}: {merged.added} added, {merged.known} already known, {export.unreadable} unreadable.")
    left_out = {
        "system notices and recalled messages": export.notices[chat],
        "messages of other chats": export.messages.total() - export.messages[chat],
        "messages that were erased": merged.erased,
        "messages from while recording was off": merged.unrecorded,
    }
    for what, count in left_out.items():
        if count:
            print(f"Left out, {what}: {count}.")
    for doubt in export.doubts():
        print(say("Among the other chats is {doubt}.", doubt=doubt))
    if export.unreadable:
        print(export.problem())
    print(f"To learn from them: evidence dream --group {group.id} --all")
