"""A topic's name from a language model."""

from pydantic import BaseModel, ConfigDict, Field

from btrsuper.language.llm.client import ReplyError, Server
from btrsuper.language.llm.privacy import masked
from btrsuper.language.llm.prompts import prompt
from btrsuper.research.topics.clusters import ReportTopic

EXAMPLES, LONGEST_NAME = 12, 80


class _Name(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    name: str = Field(min_length=1, max_length=LONGEST_NAME)


def name_with(server: Server, topic: ReportTopic) -> None:
    """A reply that is of no use leaves the central claim as the name."""
    claims = [masked(text[0].lower() + text[1:]) for text in topic.examples(EXAMPLES)]
    try:
        name = server.structured([prompt("topic", claims=claims)], _Name).name
    except ReplyError:
        return
    topic.name, topic.named_by = " ".join("".join(c if c.isprintable() else " " for c in name).split()), server.model
