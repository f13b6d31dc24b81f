"""The commands and their options. Each imports its work only when it runs, so that `--help` is quick."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from ..limits import MAX_PACKET_TOKENS, MAX_WINDOW_HOURS, MIN_PACKET_TOKENS

app = Typer(
    help="Long-term memory for QQ groups. Reads the bot's .env, and is safe to run beside the bot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"evidence {version('nonebot-plugin-evidence')}")
        raise Exit


def _named_group(given: str | None) -> str:
    """A script's unset variable must not stand for the only group."""
    if given == "":
        raise BadParameter("It is empty.")
    return given or ""


Group = Annotated[
    str,
    Option(
        "--group",
        metavar="G",
        help="The group's number. Default: the only group.",
        default_factory=lambda: None,
        callback=_named_group,
        show_default=False,
    ),
]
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
Budget = Annotated[
    int | None,
    Option(
        "--budget",
        min=MIN_PACKET_TOKENS,
        max=MAX_PACKET_TOKENS,
        metavar="TOKENS",
        help="Default: EVIDENCE_PACKET_TOKENS.",
    ),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the counts and the cost ceiling. Call no model, store nothing.")
]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]
MoreShards = Annotated[list[Path] | None, Argument(hidden=True, metavar="")]


class Form(str, Enum):
    markdown = "markdown"
    json = "json"
    ics = "ics"


@app.callback()
def common_options(
    version: Annotated[
        bool, Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    console: Annotated[bool, Option("--console", help="Then open the web console on the demo's data.")] = False,
) -> None:
    """Play an invented chat to a real bot, and show the packet, the diff, an answer and a recap."""
    from .demo import run_demo

    run_demo(console)


@app.command()
def console(
    port: Annotated[
        int, Option(min=0, max=65_535, metavar="N", help="Default: any free port.", show_default=False)
    ] = 0,
) -> None:
    """Serve the web console on this machine only, and print a login link."""
    from .console import run_console

    run_console(port)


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
    budget: Budget = None,
    member: Member = "",
    topics: Annotated[
        bool, Option("--topics", help="The topic packet instead. Its default budget is 4 tokens a message.")
    ] = False,
) -> None:
    """Print the evidence packet of a window. Default: the last EVIDENCE_WINDOW_HOURS."""
    from .common import WindowOptions
    from .packing import print_packet

    options = WindowOptions(hours, since, until, everything, shards or [], more_shards or [])
    print_packet(group, options, budget, member, topics)


@app.command()
def dream(
    group: Group,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    dry_run: DryRun = False,
    packets: Annotated[
        int | None, Option(min=1, metavar="N", help="The cap for this run. Default: EVIDENCE_PACKETS_PER_RUN.")
    ] = None,
) -> None:
    """Update the profiles from new messages, or from a window, and print the diff."""
    from .common import WindowOptions
    from .dreaming import run_dream

    run_dream(group, WindowOptions(hours, since, until, everything, shards or [], more_shards or []), dry_run, packets)


@app.command()
def review(group: Group, dry_run: DryRun = False) -> None:
    """Merge repeated facts, end contradicted and lapsed ones, give topics, and print the diff."""
    from .reviewing import run_review

    run_review(group, dry_run)


@app.command()
def profile(
    group: Group, member: Member = "", as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False
) -> None:
    """Print a group's current facts."""
    from .reading import print_profile

    print_profile(group, member, as_json)


@app.command()
def search(
    group: Group,
    query: Annotated[list[str], Argument(help="Words or a question, in Chinese or English.")],
    terms: Annotated[str, Option(metavar="A,B,C", help="Other words that the answer may use.")] = "",
    budget: Annotated[int, Option(min=80, max=MAX_PACKET_TOKENS, metavar="TOKENS")] = 1500,
) -> None:
    """Search facts, file summaries and messages, and print masked exchanges."""
    from .searching import print_results

    print_results(group, " ".join(query), terms, budget)


@app.command()
def ask(group: Group, question: Annotated[list[str], Argument(help="A question, in Chinese or English.")]) -> None:
    """Answer a question from the memory, with the words behind the answer. Without a model, print the evidence."""
    from .asking import print_answer

    print_answer(group, " ".join(question))


@app.command()
def recap(
    group: Group,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    member: Annotated[str, Option(metavar="QQ", help="Lead with what concerns this member.", show_default=False)] = "",
    pages: Annotated[int, Option(min=1, help="Print this many pages as one.")] = 1,
) -> None:
    """Print the announcements and topics of a window, as /recap does. Default: the last 24 hours."""
    from .common import WindowOptions
    from .recapping import print_recap

    print_recap(group, WindowOptions(hours, since, until, everything, shards or [], more_shards or []), member, pages)


@app.command()
def file(
    group: Group,
    name: Annotated[
        str, Argument(help="An upload's name or id. Without it, list the uploads.", show_default=False)
    ] = "",
    summarize: Annotated[
        bool, Option("--summarize", help="Send the masked text to the model, and keep its summary.")
    ] = False,
    budget: Budget = None,
) -> None:
    """List a group's uploads, or show one's summary."""
    from .files import print_file

    print_file(group, name, summarize, budget)


@app.command()
def why(
    group: Group,
    fact: Annotated[int | None, Argument(help="A fact's number.", show_default=False)] = None,
    message: Annotated[str, Option(metavar="ID_OR_WORDS", help="Follow a message instead.", show_default=False)] = "",
) -> None:
    """Trace a fact to its run, row and message, or a message to its fate."""
    from .tracing import explain

    explain(group, fact, message)


Facts = Annotated[
    list[int] | None, Option("--fact", metavar="N", help="Only the last change to this fact. It can be repeated.")
]


@app.command()
def undo(
    group: Group,
    run: Annotated[str, Argument(help="A folder's name under runs/. Default: the last run.", show_default=False)] = "",
    facts: Facts = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would go and what would stay. Change nothing.")
    ] = False,
) -> None:
    """Revert a run, keeping later changes, and print the diff."""
    from .managing import undo_changes

    undo_changes(group, run, facts or [], dry_run)


@app.command()
def redo(
    group: Group,
    run: Annotated[str, Argument(help="A folder's name under runs/. Default: the last undo.", show_default=False)] = "",
    facts: Facts = None,
) -> None:
    """Bring back what was undone, unless its words were since recalled or erased."""
    from .managing import redo_changes

    redo_changes(group, run, facts or [])


@app.command()
def export(
    group: Group,
    member: Member = "",
    form: Annotated[
        Form | None, Option("--format", case_sensitive=False, help="By default markdown, or ics for an .ics file.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write a file instead of standard output.")] = None,
) -> None:
    """Write the profiles, with the words behind each fact and the facts that have ended, or a calendar."""
    from .reading import export_calendar, export_profiles

    if form is Form.ics or (not form and output and output.suffix.lower() == ".ics"):
        export_calendar(group, member, output)
    else:
        export_profiles(group, member, form is Form.json, output)


@app.command()
def erase(
    group: Group,
    member: Annotated[str | None, Option(metavar="QQ", help="Only this member.")] = None,
    opt_out: Annotated[bool, Option("--opt-out", help="Do not record the member again.")] = False,
    yes: Yes = False,
) -> None:
    """Erase a member's or a whole group's messages, files and facts, for good."""
    from . import managing

    managing.erase(group, member, opt_out, yes)


@app.command()
def groups(as_json: Annotated[bool, Option("--json", help="Print a JSON list, with every problem.")] = False) -> None:
    """Print how each group is doing, worst first, with the command that mends it."""
    from .groups import print_groups

    print_groups(as_json)


@app.command()
def doctor(
    full_size: Annotated[
        bool, Option("--full-size", help="Make the test call as long as a real one, to find a small context.")
    ] = False,
) -> None:
    """Check the settings, the folder, the database and the endpoint."""
    from .managing import check

    check(full_size)


@app.command()
def backup(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Copy the data folder and the database, consistently, while the bot runs."""
    from .managing import back_up

    back_up(folder)


@app.command()
def restore(folder: Annotated[Path, Argument(help="What `evidence backup` wrote.")], yes: Yes = False) -> None:
    """Go back to a backup, keeping the recalls, erasures and opt-outs made since. Stop the bot first."""
    from .managing import restore_backup

    restore_backup(folder, yes)


@app.command()
def accept_database(yes: Yes = False) -> None:
    """Go on with a database that has lost memory."""
    from . import managing

    managing.accept_database(yes)


@app.command()
def load_database(file: Annotated[Path, Argument(help="A memory.db, from the data folder or a backup.")]) -> None:
    """Copy a SQLite database into the one that EVIDENCE_DATABASE_URL names."""
    from . import managing

    managing.load_database(file)


Names = Annotated[bool, Option("--names", help="Show members by their group cards, instead of as 用户A.")]


@app.command()
def mcp(
    group: Group,
    names: Names = False,
    folder: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, metavar="DIR", help="The bot's folder, which holds its .env."),
    ] = None,
) -> None:
    """Serve a group's memory to an MCP client, on standard input and output."""
    from .mcp import serve

    serve(group, names, folder)


mcp_key = Typer(help="Keys for MCP clients that reach the bot over HTTP.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(mcp_key, name="mcp-key")


@mcp_key.command("create")
def create_key(
    group: Group,
    names: Names = False,
    label: Annotated[str, Option(metavar="TEXT", help="A note on who uses it.", show_default=False)] = "",
) -> None:
    """Print a new key, once. It reads one group."""
    from . import mcp

    mcp.create_key(group, names, label)


@mcp_key.command("list")
def list_keys() -> None:
    """List the keys' ids, groups and labels."""
    from . import mcp

    mcp.list_keys()


@mcp_key.command("revoke")
def revoke_key(key: Annotated[str, Argument(metavar="ID", help="A key's id, or the key itself.")]) -> None:
    """End a key at once."""
    from . import mcp

    mcp.revoke_key(key)
