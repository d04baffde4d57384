"""Commands that work on many studies or reports."""

from btrsuper.commands.options import Commands


def add(commands: Commands) -> None:
    pass
