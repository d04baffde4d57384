"""Writing an output folder: every text and table from the one result, and never over what someone has changed."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.imaging.volume import without_margin
from btrsuper.language.document import findings_document, header_lines
from btrsuper.language.drafting import draft_findings
from btrsuper.language.wording import findings_text, lines_of
from btrsuper.outputs import folder as names
from btrsuper.outputs.folder import Folder, digests_in
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.manifest import Manifest, Recipe
from btrsuper.outputs.page import report_html
from btrsuper.outputs.tables import LESION_COLUMNS, as_csv, feature_rows, lesion_rows, vasari_rows
from btrsuper.schema.result import Result


def write_documents(folder: Folder, result: Result) -> None:
    """Write again all that follows from the result alone. The caller has held the lock since it read the folder."""
    key_slices = KeySlices.load(folder.path / names.KEY_SLICES)
    with writing(folder.path, result, key_slices, folder, folder.recipe):
        pass


@contextmanager
def writing(
    out: Path,
    result: Result,
    key_slices: KeySlices,
    before: Folder | None,
    recipe: Recipe | None,
    obsolete: Iterable[str] = (),
    labels_digest: str | None = None,
) -> Iterator[Path]:
    """Yield a scratch folder for any volumes; then all of it goes into `out` or, if anything fails, none of it.

    `before` is what `out` holds. `labels_digest` is that of a segmentation that is written now.
    """
    obsolete = tuple(obsolete)
    with staged(out, obsolete) as scratch:
        texts = {
            names.RESULT: result.as_json(),
            names.KEY_SLICES: key_slices.model_dump_json(),
            names.FINDINGS: findings_document(result),
            names.VASARI: as_csv(vasari_rows(result), result),
            names.FEATURES: as_csv(feature_rows(result), result),
            names.LESIONS: as_csv(lesion_rows(result), result, LESION_COLUMNS),
            names.REPORT: report_html(result, key_slices),
        }
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        yield scratch

        written, kept = digests_in(scratch), _still_there(before, obsolete)
        if before and labels_digest is None:
            labels_digest = _labels_digest(before)
        manifest = Manifest(
            digests=kept | written,
            labels_digest=labels_digest,
            header=header_lines(result),
            text=findings_text(result),
            draft=lines_of(draft_findings(result)),
            result=result.model_dump(mode="json"),
            recipe=recipe,
        )
        (scratch / names.MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
        copies = {
            name: _free_name(out, name) for name in (before.changed if before else ()) if name in (*written, *obsolete)
        }
        for name, copy in copies.items():
            shutil.copy(out / name, scratch / copy)
        _refuse_changes(out, before)
    for name, copy in copies.items():
        logging.getLogger(__name__).warning("%s was not as BTRSuper wrote it, and is kept as %s.", out / name, copy)


def _still_there(before: Folder | None, obsolete: tuple[str, ...]) -> dict[str, str]:
    """The digests to go by for files that are not written again. A mask that has been measured counts as ours."""
    if before is None:
        return {}
    written = dict(before.manifest.digests if before.manifest else before.digests)
    if names.SEGMENTATION in before.digests and names.SEGMENTATION not in before.damaged:
        written[names.SEGMENTATION] = before.digests[names.SEGMENTATION]
    if not before.manifest:
        written.pop(names.LESION_MAP, None)
    return {name: digest for name, digest in written.items() if name not in obsolete}


def _labels_digest(before: Folder) -> str | None:
    manifest = before.manifest
    if manifest and before.digests.get(names.SEGMENTATION) == manifest.digests.get(names.SEGMENTATION):
        return manifest.labels_digest
    if before.mask is None:
        return manifest.labels_digest if manifest else None
    return without_margin(before.mask).digest()


def _free_name(out: Path, name: str) -> str:
    stem, _, suffixes = name.partition(".")
    return next(copy for number in count(1) if not (out / (copy := f"{stem}.kept-{number}.{suffixes}")).exists())


def _refuse_changes(out: Path, before: Folder | None) -> None:
    """An editor takes no lock, so this is looked at once more at the last moment."""
    then = before.digests if before else {}
    for name, digest in digests_in(out).items():
        if digest != then.get(name):
            raise InputError(f"{out / name} was saved while BTRSuper was at work", "run the command again", Code.IN_USE)
