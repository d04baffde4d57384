"""The one way in which whatever an earlier release stored is brought up to date."""

from collections.abc import Callable, Sequence
from typing import Any

from btrsuper.errors import Code, InputError

Content = dict[str, Any]
Step = Callable[[Content], Content]


def newest_format(steps: Sequence[Step]) -> int:
    return len(steps) + 1


def migrated(content: Content, steps: Sequence[Step], source: object) -> Content:
    """`content` in the newest format. The first step takes format 1 to 2, the next 2 to 3, and so on.

    Content that states no format raises KeyError or ValueError, for the caller to call damaged.
    """
    found = int(content["format"])
    if found < 1:
        raise ValueError(f"there is no format {found}")
    if found > newest_format(steps):
        raise InputError(f"{source} was written by a newer BTRSuper", "upgrade to open it", Code.NEWER_FORMAT)
    for number, step in enumerate(steps[found - 1 :], start=found + 1):
        content = step(content) | {"format": number}
    return content
