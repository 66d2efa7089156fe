"""The `covey` command. Where the server is installed, it adds its own subcommands."""

import argparse
import sys
from collections.abc import Callable

from covey.cli import commands
from covey.version import __version__

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]


def main(add_commands: Callable[[Commands], None] | None = None) -> None:
    """Each subcommand's `run` default takes the parsed arguments."""
    parser = argparse.ArgumentParser(
        prog="covey",
        description="Trains and serves ensemble models.",
        epilog="COVEY_URL and COVEY_API_KEY name a server other than the local one. "
        "Every setting of the server's is a COVEY_* variable too.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_commands(subcommands)
    if add_commands:
        add_commands(subcommands)
    elif not sys.argv[1:] or sys.argv[1] not in subcommands.choices:
        from importlib.metadata import entry_points

        for entry in entry_points(group="covey.commands"):
            entry.load()(subcommands)
    arguments = parser.parse_args()
    arguments.run(arguments)
