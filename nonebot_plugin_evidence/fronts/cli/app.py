"""The list of commands. Only the one that is asked for is imported, so that it starts quickly and `--help` does too."""

from collections.abc import Collection
from importlib import import_module
from typing import Annotated

from typer import Exit, Option, Typer

# The function that declares each command's options and does its work, and what `--help` says of it.
COMMANDS = {
    "demo": ("demo.run_demo", "Play an invented chat to a real bot: the packet, the diff, an answer and a recap."),
    "console": ("console.run_console", "Serve the web console on this machine only, and print a login link."),
    "import": ("managing.import_file", "Add exported chat history to a group's journal."),
    "packet": ("packing.print_packet", "Print a window's evidence packet. Default: the last EVIDENCE_WINDOW_HOURS."),
    "dream": ("dreaming.run_dream", "Update the profiles from new messages, or from a window, and print the diff."),
    "review": ("dreaming.run_review", "Merge repeated facts, end contradicted and lapsed ones, and give topics."),
    "profile": ("reading.print_profile", "Print a group's current facts."),
    "search": ("searching.print_results", "Search facts, file summaries and messages, and print masked exchanges."),
    "ask": ("asking.print_answer", "Answer a question from the memory. Without a model, print the evidence."),
    "recap": ("asking.print_recap", "Print a window's announcements and topics. Default: the last 24 hours."),
    "file": ("reading.print_file", "List a group's uploads, or show one's summary."),
    "why": ("reading.explain", "Trace a fact to its run, row and message, or find what became of a message."),
    "undo": ("dreaming.undo_changes", "Revert a run, keeping later changes, and print the diff."),
    "redo": ("dreaming.redo_changes", "Bring back what was undone, unless its words were since recalled or erased."),
    "export": ("reading.write_export", "Write the profiles, with quotes and the facts that have ended, or a calendar."),
    "erase": ("managing.erase", "Erase a member's or a whole group's messages, files and facts, for good."),
    "groups": ("managing.print_groups", "Print how each group is doing, worst first, with the command that mends it."),
    "doctor": ("managing.check", "Check the settings, the folder, the database and the endpoint."),
    "backup": ("managing.back_up", "Copy the data folder and the database, consistently, while the bot runs."),
    "restore": ("managing.restore_backup", "Go back to a backup, keeping later erasures. Stop the bot first."),
    "accept-database": ("managing.accept_database", "Go on with a database that has lost memory."),
    "load-database": ("managing.load_database", "Copy a SQLite database into that of EVIDENCE_DATABASE_URL."),
    "mcp": ("mcp.serve", "Serve a group's memory to an MCP client, on standard input and output."),
    "mcp-key": ("mcp.key_commands", "Keys for MCP clients that reach the bot over HTTP."),
}


def app_for(arguments: Collection[str]) -> Typer:
    """A command that the arguments do not name is only listed."""
    app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_common_options)
    for name, (place, summary) in COMMANDS.items():
        module, _, function = place.partition(".")
        command = getattr(import_module(f".{module}", __package__), function) if name in arguments else lambda: None
        if isinstance(command, Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"evidence {version('nonebot-plugin-evidence')}")
        raise Exit


def _common_options(
    version: Annotated[bool, Option("--version", help="Print the version and exit.", callback=_print_version)] = False,
) -> None:
    """Long-term memory for QQ groups. Reads the bot's .env, and is safe to run beside the bot."""
