"""Writes samples/: the small stored files of the release, from synthetic studies. Only the release can run it.

    PYTHONPATH=RELEASE/BTRSuper:RELEASE/Testing python Testing/released/write_samples.py OUT

To keep them small the key slices' pictures are shrunk, a page is kept only where it holds someone's words, and there
are no volumes. Paths begin with /research instead of the temporary folder.
"""

import base64
import io
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from btrsuper.cli import main
from btrsuper.text.key_slices import KeySlices
from btrsuper.text.rewording import document_with
from btrsuper.training.simulator import Mass, simulate, write_synthetic_study
from BTRSuperLib.Export import publish
from PIL import Image

import btrsuper
from btrsuper import documents
from btrsuper.research.review.answers import Shift, ShiftKind
from btrsuper.research.review.reading import Reading
from llm_stub import serving
from research.test_review_answers import finished

RING = Mass((32, 22, 26), (16, 20, 14))
OTHERS = [Mass((-34, -48, 34), (9, 10, 9), rim_mm=3, edema_mm=4), Mass((-26, -62, -36), (6, 6, 6), 6, 2)]
TYPED = "Seen by Dr <i>Müller</i> & team: ≥ 2 cm of it is cystic."
OVERRIDES = {
    "F1": "parietal",
    "F3": "motor, vision",
    "F4": "marked",
    "F16": "no",
    "F29": 41.5,
    "asymmetric": "yes",
    "enlarged": "yes",
    "effaced": "right frontal horn, fourth ventricle",
}
REPORTS = {
    "one": "A ring-enhancing right frontal mass of 40 x 32 x 28 mm, with oedema. There is 7 mm of leftward shift.",
    "several": "Multiple enhancing intra-axial masses, the largest 4.0 cm. No hydrocephalus.",
}
TEXTS = (documents.RESULT, documents.KEY_SLICES, documents.FINDINGS, documents.VASARI, documents.FEATURES)


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def shrink_pictures(folder):
    slices = []
    for one in KeySlices.load(folder / documents.KEY_SLICES).slices[:1]:
        small = io.BytesIO()
        Image.open(io.BytesIO(base64.b64decode(one.jpeg_base64))).resize((24, 24)).save(small, "JPEG")
        slices.append(one.model_copy(update={"jpeg_base64": base64.b64encode(small.getvalue()).decode()}))
    documents.write_documents(btrsuper.Result.load(folder), KeySlices(slices=slices), folder)


def write_results(work):
    for name, masses in {"one": [RING], "several": [RING, *OTHERS]}.items():
        write_synthetic_study(*simulate(masses, -7.0), work / "studies" / name)
        (work / "studies" / name / "metadata.json").write_text(json.dumps({"age": 61, "idh": "wild type"}))
    run("cohort", work / "studies", "-o", work / "cohort", "--masks", "--workers", 1, "-q")
    results = work / "results"

    def copy(name, case="one"):
        shutil.copytree(work / "cohort" / case, results / name)
        shrink_pictures(results / name)
        return results / name

    plain = btrsuper.Result.load(copy("plain"))
    btrsuper.redraft(copy("overrides"), OVERRIDES)
    btrsuper.redraft(copy("shift"), {"shift_mm": 4, "direction": "rightward"})
    start = plain.midline.ruler[0]
    btrsuper.redraft(copy("ruler"), {"ruler": [start, [start[0] - 9, *start[1:]]]})
    btrsuper.redraft(copy("several", "several"), {"F1": "insular", "F2": "right"})

    draft = str(btrsuper.draft_findings(plain))
    rewritten = draft.replace("No second lesion was segmented.", "It is solitary.") + f"\n{TYPED}"
    (copy("typed") / documents.FINDINGS).write_text(document_with(plain, rewritten), encoding="utf-8")

    edited = btrsuper.redraft(copy("worker"), {"F16": "yes"})
    text = f"{btrsuper.draft_findings(edited)}\n{TYPED}"
    publish(results / "worker", results / "slicer", document_with(edited, text), text)
    shutil.rmtree(results / "worker")

    with serving(draft.replace("There is a ring-enhancing mass centred", "A ring-enhancing mass is centred")) as stub:
        assert btrsuper.reword(copy("llm"), btrsuper.Server(stub.url, "stub-model")).source == "llm"

    btrsuper.analyze(out=results / "undivided", flair=work / "studies/one/synthetic_flair.nii.gz")
    shrink_pictures(results / "undivided")


def write_research(work):
    (work / "reports.json").write_text(json.dumps(REPORTS))
    run("parse-reports", work / "reports.json", "-o", work / "cues.json")
    run("score", work / "reports.json", work / "cohort", "-o", work / "scores.json")
    run("assemble-review", work / "cohort", f"other={work / 'reports.json'}", "-o", work / "review/study", "-q")
    for reader, length_mm in (("first", 6), ("second", 8)):
        reading = Reading(work / "review/study", reader)
        for case in reading.study.cases:
            shift = Shift(kind=ShiftKind.RULER, ruler=((0, 4, 12), (-length_mm, 4, 12)))
            answers = reading.of(case).changed(shift=shift, blind_shift=shift, comment=TYPED)
            reading.record(case, finished(answers))
    run("summarize-review", work / "review/study-key.json", work / "review/study", "-o", work / "review/summary")


def keep(work, out):
    patterns = [f"results/*/{name}" for name in TEXTS]
    patterns += ["results/slicer/report.html", "results/llm/report.html", "reports.json", "cues.json", "scores.json"]
    patterns += ["cohort/cohort.json", "cohort/features.csv", "cohort/one/case.json"]
    patterns += ["review/*.json", "review/study/*.json", "review/study/answers/*.json", "review/summary/ratings.csv"]
    for pattern in patterns:
        for path in work.glob(pattern):
            target = out / path.relative_to(work)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes().replace(bytes(work), b"/research"))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        write_results(Path(temporary).resolve())
        write_research(Path(temporary).resolve())
        keep(Path(temporary).resolve(), Path(sys.argv[1]))
