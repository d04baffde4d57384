"""The one report parser: text → terms → claims, statement by statement → cues.

>>> parse_report("A 2.1 cm enhancing left frontal mass. No edema.").present
{'enhancing': True, 'edema': False, 'lesion': True}
"""

from btrsuper.formats.text import read_text
from btrsuper.language.parsing.cues import Compartment, Cues, Span
from btrsuper.language.parsing.rules import parse_report
from btrsuper.language.parsing.sources import read_cues, read_reports, write_cues
from btrsuper.language.parsing.statements import read_statements
from btrsuper.schema.claims import Claim, Statement, Topic

__all__ = [
    "Claim",
    "Compartment",
    "Cues",
    "Span",
    "Statement",
    "Topic",
    "parse_report",
    "read_cues",
    "read_reports",
    "read_statements",
    "read_text",
    "write_cues",
]
