"""The command line: parsing and printing only, over the public Python API."""

import io
import os
import sys
import warnings
from collections import ChainMap, UserDict
from glob import glob
from importlib import import_module
from itertools import chain
from typing import Any

import click

SECTIONS = {
    "Recognise people": {
        "demo": "demo",
        "enroll": "enroll",
        "identify": "identify",
        "verify": "compare",
        "compare": "compare",
        "list": "gallery",
        "rename": "gallery",
        "remove": "remove",
        "switch": "gallery",
        "serve": "serve",
    },
    "Search a photo collection": {
        "scan": "scan",
        "find": "find",
        "group": "find",
        "decide": "scan",
        "export": "find",
        "forget": "scan",
    },
    "Study data sets": {
        "evaluate": "evaluate",
        "reproduce": "reproduce",
        "explore": "explore",
        "separate": "separate",
        "similar": "similar",
    },
}
"""The headings of ``--help``, and the module of each command."""


class Commands(UserDict[str, Any]):
    """Imports each command when it is asked for, so that none pays for another's imports."""

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(f"facefactor.cli.{self.data[name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == name)


class Main(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(100)) for n in names])


@click.group(
    cls=Main,
    commands=Commands(ChainMap(*SECTIONS.values())),
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
