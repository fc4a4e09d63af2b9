"""The command line: parsing and printing only."""

import gc
import io
import sys
import warnings
from importlib import import_module

import click

COMMANDS = {
    "demo": "demo",
    "enroll": "gallery",
    "identify": "identify",
    "verify": "identify",
    "list": "gallery",
    "remove": "gallery",
    "switch": "gallery",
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
    # Looking for garbage during imports, and at exit, would take longer than identifying a face.
    gc.set_threshold(100_000)
    try:
        main(prog_name="facefactor")
    finally:
        gc.freeze()
