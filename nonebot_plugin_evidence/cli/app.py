"""The commands and their options. Each imports its work only when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..limits import MAX_PACKET_TOKENS, MAX_WINDOW_HOURS, MIN_PACKET_TOKENS

app = Typer(
    help="Long-term memory for QQ groups. Reads the bot's .env, and is safe to run beside the bot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Group = Annotated[str, Option("--group", metavar="G", help="The group's number.")]
Member = Annotated[str, Option("--member", metavar="QQ", help="Only this member.", show_default=False)]
Hours = Annotated[
    int | None, Option("--hours", min=1, max=MAX_WINDOW_HOURS, metavar="N", help="Window: the last N hours.")
]
Since = Annotated[
    str, Option("--since", metavar="T", help="Window: from a date or time, such as 2026-05-24.", show_default=False)
]
Until = Annotated[str, Option("--until", metavar="T", help="Window: up to a date or time.", show_default=False)]
Everything = Annotated[bool, Option("--all", help="Window: the whole journal.")]
Shards = Annotated[list[Path] | None, Option("--file", metavar="SHARD...", help="Window: these journal shards.")]
MoreShards = Annotated[list[Path] | None, Argument(hidden=True, metavar="")]


@app.command()
def demo() -> None:
    """Play an invented chat to a real bot, and show the packet, the reply and the diff."""
    from .demo import run_demo

    run_demo()


@app.command("import")
def import_(
    file: Annotated[
        Path, Argument(help="A QQ desktop, qq-chat-exporter or ChatLab export, or a chatrecorder database.")
    ],
    group: Annotated[
        str, Option(metavar="G", help="The group to import into. Default: the export's own.", show_default=False)
    ] = "",
    chat: Annotated[
        str, Option(metavar="NAME", help="Which chat, if the file holds several.", show_default=False)
    ] = "",
) -> None:
    """Add exported chat history to a group's journal."""
    from .importing import import_file

    import_file(file, group, chat)


@app.command()
def packet(
    group: Group,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    budget: Annotated[
        int | None,
        Option(min=MIN_PACKET_TOKENS, max=MAX_PACKET_TOKENS, metavar="TOKENS", help="Default: EVIDENCE_PACKET_TOKENS."),
    ] = None,
    member: Member = "",
) -> None:
    """Print the evidence packet of a window. Default: the last EVIDENCE_WINDOW_HOURS."""
    from .common import WindowOptions
    from .reading import print_packet

    print_packet(group, WindowOptions(hours, since, until, everything, shards or [], more_shards or []), budget, member)


@app.command()
def dream(
    group: Group,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the counts and the cost ceiling. Call no model, store nothing.")
    ] = False,
    packets: Annotated[
        int | None, Option(min=1, metavar="N", help="The cap for this run. Default: EVIDENCE_PACKETS_PER_RUN.")
    ] = None,
) -> None:
    """Update the profiles from new messages, or from a window, and print the diff."""
    from .common import WindowOptions
    from .dreaming import run_dream

    run_dream(group, WindowOptions(hours, since, until, everything, shards or [], more_shards or []), dry_run, packets)


@app.command()
def profile(
    group: Group, member: Member = "", as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False
) -> None:
    """Print a group's current facts."""
    from .reading import print_profile

    print_profile(group, member, as_json)
