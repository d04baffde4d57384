"""An output folder: its file names, and what it holds now that readers and other programs have been at it."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.files import COMPLETE, file_digest, locked
from btrsuper.formats.corrected_mask import own_segmentation
from btrsuper.formats.reading import read_image
from btrsuper.formats.text import read_text
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, without_margin
from btrsuper.language.document import header_lines, split_document
from btrsuper.language.wording import findings_text, in_step, with_llm, with_typed
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.manifest import Manifest, Recipe, findings_on_page
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.origin import Origin
from btrsuper.schema.result import Result
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Detail, Tissue

RESULT, KEY_SLICES, REGISTRATION, MANIFEST = Result.NAME, "key_slices.json", "registration.npz", Manifest.NAME
SEGMENTATION, LESION_MAP, ANATOMY_LABELS = "segmentation.nii.gz", "lesions.nii.gz", "anatomy_labels.csv"
ANATOMY, MIDLINE, MIDLINE_SHIFT = "anatomy.nii.gz", "midline.nii.gz", "midline_shift.nii.gz"
FINDINGS, REPORT = "findings.txt", "report.html"
VASARI, FEATURES, LESIONS = "vasari.csv", "features.csv", "lesions.csv"
DICOM_SEGMENTATION, DICOM_REPORT, DICOM_CONTOURS = "segmentation.dcm", "measurements.dcm", "structures.dcm"
NEED_REGISTRATION = (ANATOMY, ANATOMY_LABELS, MIDLINE, MIDLINE_SHIFT)
INTERNAL = (KEY_SLICES, REGISTRATION)  # which no reader edits, so that any change to them is damage
FOR_READERS = (RESULT, FINDINGS, REPORT, VASARI, FEATURES, LESIONS, SEGMENTATION, LESION_MAP, *NEED_REGISTRATION)
OUTPUTS = (*FOR_READERS, *INTERNAL, MANIFEST)

Loaded = TypeVar("Loaded", bound=Stored)

SAME_VOLUME_ML = 0.002  # a result's volumes are rounded to a thousandth
RESAMPLED_SHARE = 0.05  # by which a given mask's volumes may change on the reference's voxels
SAME_RUN_S = 5  # between the writing of one result's volumes


@dataclass(frozen=True)
class Folder:
    """`result` has any text that was typed into findings.txt. It is None if it is damaged beyond recovery."""

    path: Path
    result: Result | None
    digests: Mapping[str, str]  # of the files that are there now
    manifest: Manifest | None = None
    changed: list[str] = field(default_factory=list)  # files with changes of someone's that cannot be taken in
    damaged: list[str] = field(default_factory=list)  # files that are missing or unreadable

    @property
    def recipe(self) -> Recipe | None:
        return self.manifest.recipe if self.manifest else None

    @cached_property
    def mask(self) -> Volume | None:
        """The labels of segmentation.nii.gz as they are now, or None if it cannot be read."""
        try:
            return read_image(self.path / SEGMENTATION, least_slices=1).volume
        except InputError:
            return None

    @cached_property
    def mask_corrected(self) -> bool:
        """Whether the mask has changed since it was measured."""
        if self.manifest and self.digests.get(SEGMENTATION) == self.manifest.digests.get(SEGMENTATION):
            return False
        if self.result is None or self.mask is None:
            return False
        if self.manifest and self.manifest.labels_digest:
            return without_margin(self.mask).digest() != self.manifest.labels_digest
        return _has_other_volumes(self.mask, self.result.automatic or self.result, self.path)

    @property
    def has_readers_mask(self) -> bool:
        """Whether a reader has corrected the mask, since it was measured or before."""
        measured = self.result is not None and self.result.provenance.segmentation_edited and self.mask is not None
        return measured or self.mask_corrected

    @property
    def has_readers_work(self) -> bool:
        result = self.result
        typed = result and result.wording and result.wording.author == "reader"
        edited = result and (result.overrides or result.set_aside or (result.quality and result.quality.reviewed))
        return bool(typed or edited or self.changed or self.has_readers_mask)

    def labels(self, measured: LabelScheme) -> Segmentation:
        """The mask with its scheme, which is the one that was measured unless a reader has drawn what that lacks."""
        path = self.path / SEGMENTATION
        return own_segmentation(self.mask or read_image(path, least_slices=1).volume, measured, path)

    def lesion_map(self) -> Volume | None:
        """In the world. None if there is none that can be relied on, as in the folder of an earlier release."""
        if self.manifest and LESION_MAP in self.digests and LESION_MAP not in self.changed:
            return read_image(self.path / LESION_MAP, least_slices=1).volume
        return None

    def current_result(self) -> Result:
        """The result, for any use that takes the mask beside it to be the one that was measured."""
        if self.result is None:
            raise Result.unreadable(self.path / RESULT)
        if self.mask_corrected:
            cause = f"{self.path / SEGMENTATION} has been corrected since it was measured"
            raise InputError(cause, f"run `btrsuper redraft {self.path}` first", Code.CORRECTED_MASK)
        return self.result


def read_folder(path: Path) -> Folder | None:
    """None if it holds no output. Files with our names that are part of no result raise InputError."""
    _refuse_file(path)
    if (path / COMPLETE).is_dir():
        with locked(path):  # which waits for the writer, or finishes the work of one that was killed
            return read_folder(path)
    if not (digests := digests_in(path)):
        return None
    manifest = _loaded(Manifest, path / MANIFEST)
    stored = _loaded(Result, path / RESULT)
    result = stored or (Result.from_json(json.dumps(manifest.result), path / MANIFEST) if manifest else None)
    if result is None:
        if not _loaded(KeySlices, path / KEY_SLICES):
            cause = f"{path / next(iter(digests))} is not part of a BTRSuper result"
            raise InputError(cause, "choose another output folder", Code.READERS_WORK)
        unknown = [name for name in (RESULT, FINDINGS, SEGMENTATION, LESIONS, LESION_MAP) if name in digests]
        return Folder(path, None, digests, changed=unknown, damaged=[RESULT])

    # An earlier release wrote no manifest, and neither of the files of lesions.
    written = manifest.digests if manifest else {n: d for n, d in digests.items() if n not in (LESIONS, LESION_MAP)}
    differing = [name for name in digests if digests[name] != written.get(name)]
    damaged = [name for name in written if name not in digests or (name in INTERNAL and name in differing)]
    changed = [name for name in differing if name not in (*INTERNAL, RESULT, FINDINGS, SEGMENTATION)]
    if stored is None:
        damaged.append(RESULT)
    if FINDINGS in digests and (manifest is None or FINDINGS in differing):
        result, taken_in_whole = _with_text_of(path, result, manifest)
        if not taken_in_whole:
            changed.append(FINDINGS)
    folder = Folder(path, result.from_origin(Origin(folder=path.absolute())), digests, manifest, changed, damaged)
    if SEGMENTATION in differing and folder.mask is None:
        changed.append(SEGMENTATION)
        damaged.append(SEGMENTATION)
    return folder


def open_folder(path: Path) -> Folder:
    """An output folder, given as itself or as its result.json, that has a result."""
    path = path.parent if path.is_file() else path
    recoverable = any((path / name).exists() for name in (MANIFEST, COMPLETE)) or _loaded(Result, path / RESULT)
    folder = read_folder(path) if recoverable else None
    if folder is None or folder.result is None:
        raise Result.unreadable(path / RESULT)
    return folder


def open_own_folder(result: Result) -> Folder:
    """The folder that a result was loaded from, if that still holds the same measurement."""
    if result.origin.folder is None:
        raise InputError("This result has no images; load it from its output folder, or analyse the study again.")
    folder = open_folder(result.origin.folder)
    now, then = (
        (one.automatic or one).model_dump(exclude={"wording", "set_aside"}) for one in (folder.result or result, result)
    )
    if now != then:
        raise InputError(f"{folder.path} holds another measurement than this result's; load it again.")
    return folder


def digests_in(path: Path) -> dict[str, str]:
    return {name: file_digest(path / name) for name in (*FOR_READERS, *INTERNAL) if (path / name).is_file()}


def refuse_inputs(out: Path, inputs: Iterable[Path]) -> None:
    present = [out / name for name in OUTPUTS if (out / name).exists()]
    for given in inputs:
        if any(given.samefile(path) for path in present):
            raise InputError(f"{given} is an input and the output would overwrite it; choose another output folder.")


def refuse_read_only(out: Path) -> None:
    """Before the work, and not after it."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is read-only; choose another output folder, or change its permissions.")


def refuse_readers_work(folder: Folder | None) -> None:
    """Before a result is put in the place of one that it does not descend from."""
    if folder and folder.result and folder.has_readers_work:
        cause = f"{folder.path} holds another result, with a reader's edits"
        raise InputError(cause, "choose another output folder", Code.READERS_WORK)


def check_dicom_destination(folder: Path) -> None:
    """An earlier export may have gone to the archive under its own identifiers, so it is never replaced."""
    _refuse_file(folder)
    if present := [name for name in (DICOM_SEGMENTATION, DICOM_REPORT, DICOM_CONTOURS) if (folder / name).exists()]:
        raise InputError(f"{folder / present[0]} exists already; choose another output folder.")


def _refuse_file(out: Path) -> None:
    blocking = (path for path in (out, *out.parents) if (path.exists() or path.is_symlink()) and not path.is_dir())
    if path := next(blocking, None):
        kind = "a file" if path.exists() else "a link that leads nowhere"
        raise InputError(f"{path} is {kind}; choose a folder for the output.")


def _loaded(kind: type[Loaded], path: Path) -> Loaded | None:
    """None if it is missing or damaged. One of a newer format is neither."""
    try:
        return kind.load(path)
    except InputError as error:
        if error.code is not Code.DAMAGED:
            raise
        return None


def _with_text_of(path: Path, result: Result, manifest: Manifest | None) -> tuple[Result, bool]:
    """The result with the Findings of findings.txt, and whether that file holds nothing else of a reader's."""
    header = manifest.header if manifest else header_lines(result)
    try:
        found_header, text = split_document(read_text(path / FINDINGS), header)
    except InputError:
        return result, False
    author, written = "built-in", manifest.text if manifest else findings_text(result)
    if not manifest and (path / REPORT).is_file():
        author, written = findings_on_page((path / REPORT).read_text("utf-8", "replace")) or (author, written)

    as_written = text.split() == written.split()
    if as_written and author == "llm":
        result = with_llm(result, text, text.partition("Worded by: ")[2].partition(",")[0])
    elif text and (author == "reader" or not as_written):
        result = with_typed(result, text)
        if manifest and result.wording:  # it was typed over the draft of that time
            result = in_step(
                result.model_copy(update={"wording": result.wording.model_copy(update={"draft": manifest.draft})})
            )
    return result, set(found_header) <= set(header)


def _has_other_volumes(mask: Volume, result: Result, path: Path) -> bool:
    """With no digest to go by. A given mask was measured on its own voxels, which need not be those that it is on."""
    volumes, labels = result.volumes_ml, np.rint(mask.array[mask.array != 0])
    measured = {Tissue.NECROSIS: volumes.necrosis, Tissue.EDEMA: volumes.edema, Tissue.ENHANCING: volumes.enhancing}
    if result.provenance.detail is Detail.WHOLE:
        measured = {Tissue.EDEMA: volumes.whole}
    counts = {label: np.count_nonzero(labels == label) for label in measured}
    off_ml = max(abs(counts[label] * mask.grid.voxel_ml - (measured[label] or 0)) for label in measured)
    if sum(counts.values()) < len(labels) and not result.provenance.cavity:
        return True
    saved_later = (path / REGISTRATION).is_file() and (
        (path / SEGMENTATION).stat().st_mtime > (path / REGISTRATION).stat().st_mtime + SAME_RUN_S
    )
    exact = result.provenance.segmentation == "model" or saved_later
    return bool(off_ml > (SAME_VOLUME_ML if exact else max(SAME_VOLUME_ML, RESAMPLED_SHARE * volumes.outlined)))
