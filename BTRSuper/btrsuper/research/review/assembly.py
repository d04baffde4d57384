"""From a cohort's output and the systems' drafts to the readers' folder and its key."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from btrsuper.errors import InputError
from btrsuper.imaging.volume import transform
from btrsuper.outputs import folder as documents
from btrsuper.research.cohort.record import CaseRecord, finished
from btrsuper.research.review import blinding
from btrsuper.research.review.key import Key, KeyCase
from btrsuper.research.review.study import LETTERS, STUDY, ReaderStudy, StudyCase
from btrsuper.research.review.systems import System, read_systems
from btrsuper.research.scores import read_texts
from btrsuper.schema.result import Result

OWN = "BTRSuper"
ID_BYTES = 8


@dataclass(frozen=True)
class Assembled:
    key: Key
    key_path: Path
    left_out: dict[str, list[str]]  # the cohort's cases that are not in the study, and the systems that lack them
    redacted: int  # drafts that lost an identifier


@dataclass(frozen=True)
class _Candidate:
    folder: Path
    record: CaseRecord
    result: Result
    drafts: dict[str, str]  # by system; empty where it has none


def assemble(
    cohort: Path,
    out: Path,
    drafts: Iterable[str | Path] = (),
    *,
    key_path: Path | None = None,
    aliases: Mapping[str, str] | None = None,
    own: bool = True,
    practice: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> Assembled:
    """Write the study whole or not at all. It has the cases for which every system has a draft, in random order.

    `drafts` are as `read_systems` takes them; with `own`, the cohort's findings.txt are one more system. `aliases`
    gives the id that a case has in the drafts, where that is not its name in the cohort.
    """
    key_path = key_path or out.resolve().with_name(f"{out.resolve().name}-key.json")
    _check_destination(out, key_path)
    if not (records := list(finished(cohort))):
        raise InputError(f"{cohort} holds no finished case; give the output folder of `btrsuper cohort`.")
    systems = [_own_system(cohort, records)] * own + read_systems(drafts)
    _check_systems(systems)
    candidates = [_candidate(folder, record, systems, aliases or {}) for folder, record in records]
    lacking = {one.record.case: [name for name, text in one.drafts.items() if not text] for one in candidates}
    if not (chosen := [one for one in candidates if not lacking[one.record.case]]):
        worst = min(systems, key=lambda system: sum(bool(one.drafts[system.name]) for one in candidates))
        raise InputError(f"{worst.source} leaves no case with a draft from every system; match the ids with --ids.")
    secrets.SystemRandom().shuffle(chosen)

    from btrsuper.research.review.images import write_images  # needs torch, which bad input should not wait for

    cases, key_cases = {}, {}
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.resolve().parent, prefix=".partial-") as temporary:
        (scratch := Path(temporary) / "study").mkdir()
        for number, one in enumerate(chosen, 1):
            progress(f"Case {number} of {len(chosen)}")
            name = f"case-{number:0{max(3, len(str(len(chosen))))}}"
            authors = dict(sorted((secrets.token_hex(ID_BYTES), system) for system in one.drafts))
            key_cases[name] = _key_case(one, authors)
            cases[name] = StudyCase(
                windows=write_images(one.folder, one.record, one.result, scratch / name),
                detail=one.result.provenance.detail,
                has_midlines=bool(one.result.midline.profile),
                drafts={draft: one.drafts[system] for draft, system in authors.items()},
            )
        practice = practice or any(one.result.provenance.synthetic for one in chosen)
        study = ReaderStudy(study=secrets.token_hex(ID_BYTES), practice=practice, cases=cases)
        key = Key(study=study.study, practice=practice, systems=[one.name for one in systems], cases=key_cases)
        study.save(scratch / STUDY)
        key.save(key_path)  # first, as a study without its key is worthless
        if out.is_dir():
            out.resolve().rmdir()
        scratch.rename(out.resolve())
    redacted = sum(blinding.REMOVED in text for one in chosen for text in one.drafts.values())
    return Assembled(key, key_path, {case: names for case, names in lacking.items() if names}, redacted)


def _check_destination(out: Path, key_path: Path) -> None:
    """An earlier study may hold answers, and its key is the only way to read them."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder; choose a new folder for the study.")
    if key_path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{key_path} would go to the readers with {out}; put the key outside that folder.")
    if key_path.exists():
        raise InputError(f"{key_path} exists and may be another study's key; choose a new name with --key.")


def _check_systems(systems: list[System]) -> None:
    if not 1 <= len(systems) <= len(LETTERS):
        raise InputError(f"The study would have {len(systems)} systems; give the drafts of 1 to {len(LETTERS)}.")
    names = [system.name for system in systems]
    if twin := next((system for system in reversed(systems) if names.count(system.name) > 1), None):
        raise InputError(f"{twin.source} is a second system named {twin.name}; give it another as NAME=PATH.")


def _own_system(cohort: Path, records: list[tuple[Path, CaseRecord]]) -> System:
    texts = {record.case: read_texts(folder / documents.FINDINGS).popitem()[1] for folder, record in records}
    return System(OWN, cohort, texts)


def _candidate(folder: Path, record: CaseRecord, systems: list[System], aliases: Mapping[str, str]) -> _Candidate:
    result, alias, drafts = Result.load(folder), aliases.get(record.case), {}
    ids = [record.case, alias or "", result.provenance.study]
    for system in systems:
        text = blinding.plain(system.draft_of(record.case, alias))
        if words := blinding.giveaway(text, system.name):
            raise InputError(
                f"{system.source}: the draft of {record.case} says {words!r}, which tells readers who wrote it; "
                "remove that, or give the system another name as NAME=PATH."
            )
        drafts[system.name] = blinding.without_identifiers(text, ids, result.patient.name or "")
    return _Candidate(folder, record, result, drafts)


def _key_case(case: _Candidate, authors: dict[str, str]) -> KeyCase:
    automatic = case.result.automatic or case.result
    midline, rightward_mm, ideal_x_mm = automatic.midline, None, 0.0
    if midline.ruler and midline.shift_mm is not None:
        ideal_x_mm, tip_x_mm = transform(np.linalg.inv(automatic.registration.head_to_world), midline.ruler)[:, 0]
        rightward_mm = float(np.copysign(midline.shift_mm, tip_x_mm - ideal_x_mm))
    return KeyCase(source=case.record.case, systems=authors, rightward_mm=rightward_mm, ideal_x_mm=ideal_x_mm)
