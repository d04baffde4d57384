"""Each claim of a report, taken to the lesion or the measurement that it is about."""

from dataclasses import dataclass, replace

from btrsuper.findings import declaration
from btrsuper.findings.declaration import Finding, Scope
from btrsuper.findings.phrases import number
from btrsuper.findings.registry import BY_KEY, OF_A_LESION, OF_THE_STUDY
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import AGREED, Judgement, agreed_if, by_category, matches, unmeasured, worst
from btrsuper.schema.claims import Claim, Mention, Statement, Topic
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Side

_VENTRICLES = ("lateral", "any", "third", "fourth")
_OTHER = {"halo": "signal intensity", "signal": "signal intensity", "normality": "whether the rest is normal"}


def _judges(findings: tuple[Finding, ...]) -> dict[Topic, declaration.Judge]:
    """A claim of Topic.FEATURE names its finding. Any other goes to the findings that declare a judge for its topic."""
    judges = {topic: judge for finding in findings for topic, judge in finding.judges.items()}
    judges.pop(Topic.FEATURE, None)
    return judges


_OF_A_LESION, _OF_THE_STUDY = _judges(OF_A_LESION), _judges(OF_THE_STUDY)
_RESTS_ON = {topic: finding.rests_on for finding in OF_THE_STUDY for topic in finding.judges}


@dataclass(frozen=True)
class LesionJudge:
    result: Result
    index: int
    tolerance_mm: float

    @property
    def lesion(self) -> Lesion:
        return (self.result.lesions or [])[self.index]

    def __call__(self, claim: Claim, statement: Statement) -> Judgement:
        hearing = Hearing(self.result, self.index, statement=statement, tolerance_mm=self.tolerance_mm)
        return _OF_A_LESION[claim.topic](hearing, claim)


class Judge:
    """Judges the claims of one report. Each lesion that the report introduces is taken for the one it fits best."""

    def __init__(self, result: Result, statements: list[Statement], tolerance_mm: float = 0) -> None:
        self.result, self.tolerance_mm = result, tolerance_mm
        self.lesions = [LesionJudge(result, index, tolerance_mm) for index in range(len(result.lesions or ()))]
        claims = [(claim, statement) for statement in statements for claim in statement.claims]
        by_mention: dict[Mention, list[tuple[Claim, Statement]]] = {}
        for claim, statement in claims:
            if self._about_lesion(claim) and not claim.mention.plural:
                by_mention.setdefault(claim.mention, []).append((claim, statement))
        self.meant: dict[Mention, LesionJudge] = {}
        for mention, group in by_mention.items():
            if candidates := self._candidates(mention):
                self.meant[mention] = min(candidates, key=lambda judge: sum(judge(*one).severity for one in group))
        counts = [
            claim.quantity.values[0] + (claim.subject == "others") if claim.quantity.bound != "over" else float("inf")
            for claim, _ in claims
            if claim.topic is Topic.COUNT and claim.quantity and claim.subject != "satellite"
        ]
        self.described = max([len({judge.index for judge in self.meant.values()}), *counts])

    def __call__(self, claim: Claim, statement: Statement) -> Judgement:
        result = self.result
        if claim.topic is Topic.NOT_ASSESSED:
            return AGREED
        if claim.topic is Topic.FEATURE:
            return self._feature(claim, statement)
        if claim.topic in (Topic.OTHER, Topic.PRIOR):
            return unmeasured(_OTHER.get(claim.name, claim.name) if claim.topic is Topic.OTHER else claim.topic)
        if claim.topic in _OF_THE_STUDY and not self._about_lesion(claim):
            if doubt := result.doubt_about(_RESTS_ON[claim.topic]):
                return unmeasured(f"{claim.topic}, as {doubt}")
            return _OF_THE_STUDY[claim.topic](self._hearing(None, statement), claim)
        if result.lesions is None:
            return unmeasured("lesions, which were not looked for")
        if result.doubt_about(Aspect.OUTLINE) and claim.topic not in (Topic.SITE, Topic.COMPARTMENT):
            return unmeasured("the lesion, whose outline is in doubt")
        if self._about_lesion(claim):
            return self._of_lesion(claim, statement)
        return self._count(claim)

    def _about_lesion(self, claim: Claim) -> bool:
        if claim.topic is Topic.LESION:
            return claim.present
        return claim.topic is Topic.SITE or (claim.topic in _OF_A_LESION and claim.subject not in _VENTRICLES)

    def _candidates(self, mention: Mention) -> list[LesionJudge]:
        if mention.rank is None:
            return self.lesions[mention.other :]
        # "The second lesion" need not be the second largest, but there must be two.
        return self.lesions[:1] if mention.rank == 0 else self.lesions[1:] * (len(self.lesions) > mention.rank)

    def _of_lesion(self, claim: Claim, statement: Statement) -> Judgement:
        mention, candidates = claim.mention, self._candidates(claim.mention)
        if mention.at < statement.start and not candidates:
            mention, candidates = Mention(plural=True), self.lesions[:1]
        if not candidates:
            return agreed_if(not claim.present, self._counted())
        # What is said with no lesion named may be about the last one, or about the dominant one.
        unnamed = mention.at < statement.start and not statement.refers_back
        unnamed = unnamed and (claim.topic not in (Topic.SITE, Topic.SIZE, Topic.LESION) or claim.subject == "edema")
        if claim.topic is Topic.SITE and not claim.present and mention.at >= statement.start:
            return worst(*(judge(claim, statement) for judge in candidates))
        if not mention.plural:
            candidates = [self.meant[mention]]
        elif claim.topic is Topic.SITE and claim.side is Side.BILATERAL:
            if (whole := self._best(claim, statement, candidates)) is AGREED:
                return whole
            sides = (replace(claim, side=side) for side in (Side.LEFT, Side.RIGHT))
            return worst(*(self._best(one, statement, candidates) for one in sides))
        elif not unnamed and (claim.topic is Topic.ENHANCING or not claim.present):
            every = candidates if claim.topic in (Topic.ENHANCING, Topic.EDEMA, Topic.NECROSIS) else candidates[:1]
            ungraded = replace(claim, grade="") if claim.present else claim  # VASARI grades the dominant lesion
            return worst(*(judge(ungraded if judge.index else claim, statement) for judge in every))
        elif claim.name == "plural" and claim.topic is Topic.LESION and len(candidates) < 2:
            return agreed_if(self.lesions[0].lesion.satellites, self._counted())
        return self._best(claim, statement, candidates + self.lesions[: int(unnamed)])

    def _best(self, claim: Claim, statement: Statement, candidates: list[LesionJudge]) -> Judgement:
        """Another lesion can bear a claim out, but that it was not measured there does not excuse a disagreement."""
        judgements = [judge(claim, statement) for judge in candidates]
        return AGREED if AGREED in judgements else judgements[0]

    def _counted(self) -> str:
        count = len(self.lesions)
        return f"{number(count)} lesion{'s were' if count > 1 else ' was'} segmented"

    def _count(self, claim: Claim) -> Judgement:
        count = len(self.lesions)
        if claim.topic is Topic.LESION:  # denied
            allowed = (claim.mention.rank or max(self.described, 1)) if claim.subject == "others" else 0
            return agreed_if(count <= allowed, self._counted())
        assert claim.quantity
        if claim.subject == "satellite":
            satellites = self.lesions[0].lesion.satellites if count else 0
            if satellites is None:
                return unmeasured(Topic.SATELLITES)
            return agreed_if(matches(claim.quantity, satellites) == claim.present, f"satellites: {satellites}")
        # "The remaining five" follows however many were described one by one.
        described = len({judge.index for mention, judge in self.meant.items() if mention.at < claim.start} | {0})
        counts = {count - 1, count - described} if claim.subject == "others" else {count}
        return agreed_if(any(matches(claim.quantity, one) for one in counts) == claim.present, self._counted())

    def _feature(self, claim: Claim, statement: Statement) -> Judgement:
        """Of the lesion that was last introduced if that has a value, and otherwise of the leading one."""
        finding, index = BY_KEY[claim.name.partition("=")[0]], None
        if finding.scope is Scope.LESION and self.lesions:
            earlier = [mention for mention in self.meant if mention.at <= claim.start]
            index = self.meant[max(earlier, key=lambda mention: mention.at)].index if earlier else 0
            if self._hearing(index, statement).stated(finding.key) is None:
                index = 0
        return finding.judges.get(Topic.FEATURE, by_category)(self._hearing(index, statement), claim)

    def _hearing(self, index: int | None, statement: Statement) -> Hearing:
        return Hearing(self.result, index, statement=statement, tolerance_mm=self.tolerance_mm)
