"""What is taken out of a user's own text before it enters a prompt."""

import re

from btrsuper.files import DATA
from btrsuper.language.parsing import read_statements
from btrsuper.language.parsing.lexer import terms_of

_PLAIN_WORDS = frozenset((DATA / "words.txt").read_text(encoding="utf-8").split())  # of reports, beyond the lexicon
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_IDENTIFIER = re.compile(
    rf"""\b\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}\b | \b\d{{1,2}}/\d{{1,4}}\b | \b\d{{1,2}}:\d\d\b  # dates and times
    | (?:\b\d{{1,2}}(?:st|nd|rd|th)?[ -](?:of\ )?)?\b{_MONTH}\b\.?[ -]\d{{1,4}}(?:st|nd|rd|th)?\b(?![.,]?\d?\ ?[cm]m)
    | \b\d{{1,2}}(?:st|nd|rd|th)?[ -](?:of\ )?{_MONTH}\b
    | (?<![\d.,])\d{{4,}} | \b\d{{3}}[- ]\d{{2,4}}[- ]\d{{3,4}}\b                                # record numbers
    | (?<!\S)(?=\S{{0,200}}(?:@|\\|://|\.(?:nii|dcm|nrrd|txt|pdf)))\S+ | (?<![\w)])~?/[\w.-]+/\S*  # paths, addresses
    | \b(?:dr|mr|mrs|ms|prof|doctor)\b\.?\ [\w'-]+\.?(?:\ (?-i:[A-Z])[\w'-]*\.?){{0,2}}""",
    re.IGNORECASE | re.VERBOSE,
)


def masked(text: str) -> str:
    """The text at its own length, with underscores for headers, history, dates, numbers of records and paths.

    Names go because only listed words stay: the parser's, and the plain words of reports if they are in lower case.
    """
    spans = [match.span() for match in _IDENTIFIER.finditer(text)]
    for statement in read_statements(text):
        if statement.context:
            spans.append((statement.start, statement.end))
            continue
        for term in terms_of(text, statement.start, statement.end):
            word = text[term.start : term.end]
            if term.kind == "unknown" and word[0].isalnum() and not (word.islower() and term.value in _PLAIN_WORDS):
                spans.append((term.start, term.end))
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "_" * (end - start)
    return "".join(characters)
