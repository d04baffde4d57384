"""Names and tags are hints. Where a scan's voxels surely say otherwise, the voxels are believed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from btrsuper.errors import InputError
from btrsuper.formats.study import Study
from btrsuper.preparation.appearance import Odds
from btrsuper.preparation.identification import appearance_of, surely_among, true_names
from btrsuper.schema.terms import SCANS, Modality, Scan, Sequence
from btrsuper.workflow.examination import Examination


def as_seen(examination: Examination) -> Examination:
    """The examination, or one of the same images under their true names. A scan that a person named keeps its name."""
    if not examination.study.found - {Modality.CT}:
        return examination
    try:
        odds = examination.appearance
    except InputError as fault:  # a wrong name is one reason why a head cannot be prepared
        examination = _under_true_names(examination, _unprepared_odds(examination.study), fault)
    else:
        examination = _under_true_names(examination, odds)
    plain = Sequence.T1C in examination.study.found and not examination.contrast_seen
    if plain and surely_among(examination.appearance[Sequence.T1C]) == (Sequence.T1,):
        return examination.of(_renamed(examination.study, {Sequence.T1C: Sequence.T1}))
    return examination


def _under_true_names(
    examination: Examination, odds: Mapping[Scan, Odds], fault: InputError | None = None
) -> Examination:
    """`fault` is why the head could not be prepared. It stands unless the new names put it right."""
    names = true_names(odds)
    if names and names.keys() <= examination.study.found:
        renamed = examination.of(_renamed(examination.study, names))
        with suppress(InputError):
            if renamed.head:
                return renamed
    if fault:
        raise fault
    return examination


def _unprepared_odds(study: Study) -> dict[Scan, Odds]:
    with suppress(InputError):
        return {name: appearance_of(image) for name, image in study.images.items()}
    return {}


def _renamed(study: Study, names: Mapping[Scan, Sequence]) -> Study:
    """An image whose true name is taken is passed over."""
    images = {name: image for name, image in study.images.items() if name not in names}
    by_image = {name: before for name, before in study.by_image.items() if name in images}
    passed_over = list(study.passed_over)
    for old, new in names.items():
        if new in images:
            passed_over.append(
                (study.images[old].name, f"looks like a second {new.title_case}, and no {old.title_case}")
            )
        else:
            images[new], by_image[new] = study.images[old], study.by_image.get(old, old)
    return replace(
        study,
        images={name: images[name] for name in SCANS.values() if name in images},
        found=(study.found - names.keys()) | by_image.keys(),
        passed_over=tuple(passed_over),
        by_image=by_image,
    )
