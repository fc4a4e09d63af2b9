"""The command line: parsing and printing only."""

import io
import os
import sys
import warnings
from glob import glob
from importlib import import_module
from itertools import chain

import click

COMMANDS = {
    "demo": "demo",
    "enroll": "enroll",
    "identify": "identify",
    "verify": "compare",
    "compare": "compare",
    "list": "gallery",
    "rename": "gallery",
    "remove": "gallery",
    "switch": "gallery",
    "scan": "collection",
    "find": "collection",
    "group": "collection",
    "decide": "collection",
    "export": "collection",
    "forget": "collection",
    "serve": "serve",
    "evaluate": "evaluate",
    "reproduce": "reproduce",
    "explore": "explore",
    "separate": "separate",
    "similar": "similar",
}
"""The module of each command. They load on demand, so that none pays for another's imports."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"facefactor.cli.{COMMANDS[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="facefactor")
def main() -> None:
    """Identify faces from one photo per person, on a CPU, offline."""
    # Pillow warns of damaged metadata. If the damage matters, the file gets a line of its own.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows' default for a pipe lacks most scripts.


def run() -> None:
    """The program's entry point."""
    # Click's own expansion would read IMG[1].jpg as a pattern.
    arguments = list(chain(*map(_expanded, sys.argv[1:]))) if os.name == "nt" else sys.argv[1:]
    main(arguments, prog_name="facefactor", windows_expand_args=False)


def _expanded(argument: str) -> list[str]:
    """Windows' shells leave ~, * and ? to the program. No name there can hold the last two."""
    argument = os.path.expanduser(argument)  # noqa: PTH111 (a Path would respell other text)
    if "*" in argument or "?" in argument:
        return sorted(glob(argument.replace("[", "[[]"), recursive=True)) or [argument]  # noqa: PTH207
    return [argument]
