"""What readers are asked about each draft: the items of Tables 7 and 8 of the BTReport paper, in our words.

The keys are what an answers file holds, so changing one needs a new format.
"""

from dataclasses import dataclass

OTHER = "other"  # the reason that comes with free text


@dataclass(frozen=True)
class FollowUp:
    """Asked after any answer but the first; all reasons that apply are ticked."""

    text: str
    options: dict[str, str]


@dataclass(frozen=True)
class Question:
    """One option is chosen. Unless the question is `ordered`, the order of its options means nothing."""

    key: str
    title: str
    text: str
    options: dict[str, str]
    follow_up: FollowUp | None = None
    ordered: bool = True

    def score(self, choice: str) -> int:
        """The option's place, from 1."""
        return list(self.options).index(choice) + 1

    def follows_up(self, choice: str | None) -> bool:
        return bool(self.follow_up and choice and self.score(choice) > 1)


def _likert(key: str, title: str, text: str, *worst_to_best: str) -> Question:
    return Question(key, title, text, {str(score): option for score, option in enumerate(worst_to_best, 1)})


HALLUCINATIONS = Question(
    "hallucinations",
    "Hallucinations",
    "Does the report state anything that is not so?",
    {"none": "None", "minor": "Minor", "major": "Major"},
    FollowUp(
        "Of which kinds? Tick all that apply.",
        {
            "location": "Wrong anatomical location of the tumour",
            "characteristics": "Wrong tumour characteristics, such as size, side or enhancement",
            "implication": "Wrong clinical implication",
            "fabricated": "Fabricated finding",
            OTHER: "Other",
        },
    ),
)
MISSING = Question(
    "missing",
    "Missing features",
    "Are key features left out?",
    {"no": "No", "some": "Some", "many": "Many"},
    FollowUp(
        "Which matter most? Tick all that apply.",
        {
            "size": "Tumour size or extent",
            "enhancement": "Enhancement characteristics",
            "edema": "Oedema or mass effect",
            "shift": "Midline shift",
            "multifocality": "Multifocality",
            "invasion": "Invasion or eloquent cortex",
            OTHER: "Other",
        },
    ),
)
USE = Question(
    "use",
    "Intended use",
    "How would you use this report?",
    {
        "first_draft": "As a first draft",
        "cross_check": "As a cross-check or second reader",
        "summary_aid": "Only as a summary aid",
        "not_at_all": "I would not use it",
    },
    ordered=False,
)
LIKERT = (
    _likert(
        "decision_support",
        "Decision support",
        "Its effect on your clinical decisions?",
        "Strongly hinders",
        "Slightly hinders",
        "Slightly supports",
        "Strongly supports",
    ),
    _likert(
        "accuracy",
        "Clinical accuracy",
        "How accurate is it?",
        "Clinically inaccurate",
        "Partly inaccurate",
        "Mostly accurate",
        "Fully accurate",
    ),
    _likert(
        "omission",
        "Clinical omission",
        "Which clinically relevant omissions does it have?",
        "Major omissions",
        "Several omissions",
        "Minor omissions",
        "No omissions",
    ),
    _likert(
        "structure",
        "Clinical structure",
        "Against a standard neuroradiology report?",
        "Differs substantially",
        "Differs somewhat",
        "Somewhat consistent",
        "Highly consistent",
    ),
)
QUESTIONS = {question.key: question for question in (HALLUCINATIONS, MISSING, USE, *LIKERT)}
