"""findings.txt: who and what it is about, what the reader must still look at, and the Findings."""

from btrsuper.language.wording import findings_text
from btrsuper.schema.result import Provenance, Result
from btrsuper.schema.terms import Detail, Scan

SCOPE = "For untreated tumours in adults. It describes and does not diagnose, and no clinician has validated it."
SYNTHETIC = "SYNTHETIC STUDY: generated from the template, not a patient."
TITLE = "FINDINGS"
LOOK_FIRST, REVIEWED = "LOOK FIRST", "Reviewed by the reader"


def identification(result: Result) -> dict[str, str]:
    """Who and what an export is about, as far as that is known; each value is one line."""
    patient, provenance = result.patient, result.provenance
    moved = ", ".join(f"{name.title_case} by {mm} mm" for name, mm in provenance.moved_mm.items() if mm)
    edited = (
        [*result.overrides, "the text"] if result.wording and result.wording.author == "reader" else result.overrides
    )
    lines = {
        "Patient": patient.name,
        "Study": provenance.study,
        "Study date": patient.study_date,
        "Age": None if patient.age is None else f"{patient.age:g}",
        "Sex": patient.sex,
        "IDH": patient.idh,
        "MGMT": patient.mgmt,
        "Series": ", ".join(f"{name.title_case} ({file})" for name, file in provenance.series.items()),
        "Told by the image": "; ".join(_told(name, before) for name, before in provenance.by_image.items()),
        "Passed over": _passed_over(provenance),
        "Co-registered": moved and f"{moved} onto {provenance.reference.title_case}",
        "Segmentation": _segmentation(provenance),
        "Edited by the reader": ", ".join(edited),
    }
    return {title: " ".join(text.split()) for title, text in lines.items() if text}


def doubt_lines(result: Result) -> list[str]:
    """Why a person should look first, and what the model expects of its outline; each is one line."""
    quality = result.quality
    if quality is None:
        return []
    lines = [f"{REVIEWED if quality.reviewed else LOOK_FIRST}: {reason}" for reason in quality.reasons]
    if quality.expected_dice is not None:
        lines.append(f"Expected Dice of the outline: {quality.expected_dice:.2f}")
    return lines


def cautions(result: Result) -> list[str]:
    """Where the reader's own work and the measurements have come apart; each is one line."""
    lines = []
    for conflict in result.wording.conflicts if result.wording else ():
        now = f'would now read "{conflict.now.text}"' if conflict.now else "no longer holds"
        lines.append(f'Check the text: "{conflict.was.text}" was reworded, and {now}')
    if result.set_aside:
        edits = ", ".join(f"{key}={_spelt(value)}" for key, value in result.set_aside.items())
        lines.append(f"Set aside, as they no longer apply to what is segmented: {edits}")
    return lines


def header_lines(result: Result) -> list[str]:
    lines = [SYNTHETIC] if result.provenance.synthetic else []
    lines.append(f"BTRSuper {result.notice}. {SCOPE}")
    lines += doubt_lines(result)
    return [*lines, *(f"{title}: {text}" for title, text in identification(result).items()), *cautions(result)]


def findings_document(result: Result) -> str:
    return "\n".join([*header_lines(result), "", TITLE, "", findings_text(result), ""])


def split_document(document: str, header: list[str]) -> tuple[list[str], str]:
    """The header's lines and the Findings of a document that had this header before a reader opened it."""
    lines = document.split("\n")
    trimmed = [line.strip() for line in lines]
    if TITLE in trimmed:
        title = trimmed.index(TITLE)
        return list(filter(None, trimmed[:title])), "\n".join(lines[title + 1 :]).strip()
    own = [line for line in lines if line.strip() not in header]
    return [line for line in trimmed if line in header], "\n".join(own).strip()


def _told(scan: Scan, before: Scan | None) -> str:
    return f"the {scan.title_case}" + (f", whose name or tags said {before.title_case}" if before else "")


def _passed_over(provenance: Provenance) -> str:
    """By reason, as a hospital's folder has dozens of images that share one."""
    names: dict[str, list[str]] = {}
    for one in provenance.passed_over:
        names.setdefault(one.reason, []).append(one.name)
    return "; ".join(f"{', '.join(dict.fromkeys(own))} ({reason})" for reason, own in names.items())


def _segmentation(provenance: Provenance) -> str:
    if provenance.detail is Detail.NONE:
        return "none"
    source = "automatic, weights" if provenance.segmentation == "model" else "given mask"
    return f"{source} {provenance.segmentation_file}{', edited' if provenance.segmentation_edited else ''}"


def _spelt(value: object) -> str:
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value)
