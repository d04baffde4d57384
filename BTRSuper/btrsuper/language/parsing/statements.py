"""A report, read statement by statement."""

from btrsuper.errors import InputError
from btrsuper.language.parsing import surroundings
from btrsuper.language.parsing.clauses import Sentence
from btrsuper.language.parsing.lexer import terms_of
from btrsuper.language.parsing.segments import sentences
from btrsuper.language.parsing.tumour import Tumour
from btrsuper.schema.claims import Mention, Statement

LONGEST_REPORT = 50_000  # characters
# Kinds that assert nothing by themselves. A term of any other kind must end up in a claim.
_GRAMMAR = frozenset(
    {"article", "verb", "stop", "pause", "and", "or", "of", "pronoun", "hedge", "grade", "lobe"}
    | {"surrounding", "level", "whole", "now", "from"}
)
_READERS = (
    surroundings.read_unassessed,
    surroundings.read_priors,
    surroundings.read_entities,
    surroundings.read_shift,
    surroundings.read_ventricles,
    surroundings.read_ventricle_volumes,
)


def read_statements(text: str) -> list[Statement]:
    """Every sentence of a report with what it claims, and the words in it that were not understood."""
    if len(text) > LONGEST_REPORT:
        raise InputError(f"A report has over {LONGEST_REPORT:,} characters; give one study's findings at a time.")
    statements, mention = [], Mention()
    for start, end, context in sentences(text):
        if context:
            statements.append(Statement(text[start:end], start, end, context=True))
            continue
        sentence = Sentence(terms_of(text, start, end))
        for reader in _READERS:
            reader(sentence)
        mention = Tumour(sentence, mention).mention
        unread = [text[term.start : term.end] for term in sentence.terms if not term.used and term.kind not in _GRAMMAR]
        refers_back = any(term.index == 0 for term in sentence.of("pronoun"))
        claims = tuple(sentence.claims)
        statements.append(Statement(text[start:end], start, end, claims, tuple(unread), refers_back=refers_back))
    return statements
