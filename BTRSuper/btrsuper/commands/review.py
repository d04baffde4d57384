"""Commands that assemble and unblind a reader study."""

from btrsuper.commands.options import Commands


def add(commands: Commands) -> None:
    pass
