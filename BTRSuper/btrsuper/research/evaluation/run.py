"""Score weights against the masks of a collection of studies."""

import logging
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from btrsuper.devices import choose_device
from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.research.cohort.cases import Case
from btrsuper.research.cohort.folders import cases_under
from btrsuper.research.cohort.lists import cases_in
from btrsuper.research.evaluation.pictures import Pictures, badness
from btrsuper.research.evaluation.records import Evaluation, Model, Refusal
from btrsuper.research.evaluation.study import Settings, StudyScores, score_study
from btrsuper.research.evaluation.summary import summarise
from btrsuper.research.evaluation.truth import drawn_regions
from btrsuper.research.evaluation.writing import check_destination, write_evaluation
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.models import Segmenter, load_segmenter, weights_name

Where = str | PathLike[str]
BUNDLED_NAME = "bundled"
MOST_PICTURED = 12  # studies


def evaluate(
    root: Where,
    weights: Where | Iterable[Where] | None = None,
    out: Where | None = None,
    *,
    labels: str | None = None,
    sequences: str | Iterable[str] | None = None,
    mirror: bool = False,
    device: str = "auto",
    progress: Callable[[str], None] = lambda line: None,
) -> Evaluation:
    """Segment every study under a folder or in a table as `analyze` does, and score that against its mask.

    >>> evaluation = btrsuper.evaluate("held-out/", ["bundled", "tuned.safetensors"], "scores/")
    >>> print(evaluation)

    Each of `weights` is a file from `btrsuper train`, an nnU-Net v2 model folder or "bundled", the default. The others
    are compared with the first. `labels` says what the masks' numbers mean, and `sequences`, such as "t1c,flair", hides
    the rest. The page and tables are written to `out` if it is given. A study that is refused is listed in `refused`,
    and raises nothing unless all are.
    """
    source = Path(root).expanduser().resolve()
    destination = None if out is None else Path(out).expanduser()
    if not source.exists():
        raise InputError(f"{source} does not exist; check the path.")
    if labels:
        drawn_regions(parse_label_map(labels), "--labels")
    choose_device(device)
    settings = Settings(source, _models(weights, mirror), labels, _sequences(sequences), device)
    cases = cases_under(source, masks=True) if source.is_dir() else cases_in(source)
    if not cases:
        raise InputError(f"{source} lists no study; give a row for each.")
    if destination:
        check_destination(destination, [source])

    scores, worst, refused = _score_all(cases, settings, progress)
    if not scores.regions:
        raise InputError(f"Every study was refused, beginning with {refused[0].case}: {refused[0].reason}")
    models = [Model(name, model.digest) for name, model in settings.models.items()]
    evaluation = summarise(models, scores.regions, scores.lesions, refused)
    if destination:
        write_evaluation(destination, evaluation, worst)
    return evaluation


def _score_all(
    cases: list[Case], settings: Settings, progress: Callable[[str], None]
) -> tuple[StudyScores, list[Pictures], list[Refusal]]:
    scores, refused = StudyScores(), []
    worst: list[Pictures] = []
    for number, case in enumerate(cases, start=1):
        progress(f"[{number}/{len(cases)}] {case.name}")
        try:
            own, pictures = score_study(case, settings)
        except Exception as error:  # whatever one study provokes, the rest go on
            refused.append(Refusal(case.name, _reason(error, case)))
            continue
        scores.regions += own.regions
        scores.lesions += own.lesions
        if pictures:
            worst = sorted([*worst, pictures], key=lambda one: badness(one.worst))[:MOST_PICTURED]
    return scores, worst, refused


def _reason(error: Exception, case: Case) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or case.study}: {error.strerror or error}; check permissions."
    logging.getLogger(__name__).warning("Scoring %s failed", case.name, exc_info=error)
    return f"BTRSuper met an unexpected {type(error).__name__}; please report it with the traceback that was logged."


def _models(weights: Where | Iterable[Where] | None, mirror: bool) -> dict[str, Segmenter]:
    """Each is named by its file or, if two files have one name, by its path as it was given."""
    given = [weights] if isinstance(weights, str | PathLike) else list(weights or [BUNDLED_NAME])
    paths = [None if one == BUNDLED_NAME else Path(one).expanduser() for one in given]
    short = [weights_name(path) if path else BUNDLED_NAME for path in paths]
    models = {}
    for path, name in zip(paths, short, strict=True):
        if path and not path.exists():
            raise InputError(f"{path} does not exist; check the path of the weights.")
        if path and short.count(name) > 1:
            name = str(path)
        if name in models:
            raise InputError(f"{name} is given twice; give other weights to compare it with.")
        models[name] = load_segmenter(path, mirror)
    return models


def _sequences(given: str | Iterable[str] | None) -> tuple[Sequence, ...]:
    if given is None:
        return tuple(Sequence)
    names = {name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)}
    if not names or not names <= set(Sequence):
        raise InputError(f"--sequences {given!r} is not a list of sequences; choose among {', '.join(Sequence)}.")
    return tuple(name for name in Sequence if name in names)
