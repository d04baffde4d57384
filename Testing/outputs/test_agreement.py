"""After each kind of edit, every output says the same: the result, the text, the tables, the page and DICOM."""

import re
import shutil

import pytest
from pydicom import dcmread

import btrsuper
from btrsuper import Result
from btrsuper.findings.registry import FINDINGS, OF_A_LESION
from btrsuper.findings.subject import Subject
from btrsuper.formats.reading import read_image
from btrsuper.outputs.tables import value_text
from btrsuper.simulation.simulator import Mass, simulate, write_synthetic_study
from dicom_files import TIMING, saved, slices_of
from output_folders import rows_of, text_of

RIM = ("rim", "ring-enhancing", "enhances", "RANO diameters", "thickness ")
# The edits; what the Findings then say; and what no output may still say outside a note on the automatic value.
EDITS = {
    "no shift": ({"shift_mm": 0}, "There is no midline shift.", ("leftward", "3D maximum", "95th")),
    "direction": ({"direction": "rightward"}, "of rightward midline shift", ("mm leftward", "of leftward", "3D max")),
    "ruler": ({"ruler": [(0, 4, 12), (-11, 4, 12)]}, "11 mm of leftward", ("3D maximum", "95th")),
    "no enhancement": ({"F5": "none"}, "is a non-enhancing mass", (*RIM, "enhancing tumour'")),
    "one does not enhance": ({"lesion2.F4": "none"}, "second lesion is a non-enhancing", ()),
    "a proportion": ({"F5": ">95%", "F14": "<5%"}, "comprises >95% enhancing tissue", ("mL enhances",)),
    "no oedema": ({"F14": "none"}, "There is no surrounding T2/FLAIR", ("hyperintensity measures",)),
    "solid": ({"F11": "solid", "lesion2.F11": "solid"}, "is an enhancing mass", ("central necrosis", "ring-")),
    "place": ({"F1": "occipital", "F2": "left"}, "centred in the left occipital lobe", ("right frontal lobe",)),
    "another's place": ({"lesion2.F1": "thalamus", "lesion2.F2": "right"}, "in the right thalamus", ("left parietal",)),
    "size": ({"lesion2.ap_mm": 33, "lesion2.tv_mm": 12.5}, "measuring 3.3 x 1.2 x", ()),
    "diameters": ({"rano_longest_mm": 9, "rano_perpendicular_mm": 8}, "measures 9 x 8 mm", ("RANO diameters",)),
    "volume": ({"enhancing_ml": 5, "lesion2.edema_ml": 30}, "of which 5.0 mL enhances", ()),
    "reach": ({"involves": "right insular, right internal capsule"}, "into the right insula and internal", ()),
    "satellites": ({"satellites": 2}, "Two small satellite foci", ()),
    "crossing": ({"lesion2.F23": "yes"}, "In another lesion, enhancing tissue crosses", ("No lesion crosses",)),
    "not enlarged": ({"enlarged": "no"}, "not enlarged", ("dilated",)),
    "effaced": ({"effaced": "left atrium"}, "effacement of the atrium of the left", ("Neither",)),
    "the reader's own": ({"lesion2.F16": "yes"}, "haemorrhage in the other lesions", ()),
}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """Two ring-enhancing masses and a leftward shift, from DICOM; one horn is then marked as dilated."""
    folder = tmp_path_factory.mktemp("agreement")
    write_synthetic_study(
        *simulate([Mass((32, 22, 26), (16, 20, 14)), Mass((-32, -50, 36), (12,) * 3, 3, 4)], -7), folder
    )
    t1 = read_image(folder / "synthetic_t1.nii.gz").volume
    saved(slices_of(t1, **TIMING["t1"]), folder / "in")
    result = btrsuper.analyze(folder / "in", folder / "out", mask=folder / "synthetic_true_mask.nii.gz")
    first, *horns = result.ventricles.horns
    ventricles = result.ventricles.model_copy(update={"horns": [first.model_copy(update={"dilated": True}), *horns]})
    result.model_copy(update={"ventricles": ventricles}).save(folder / "out")
    assert "dilated" in btrsuper.redraft(folder / "out").text
    return folder


def measurement_groups(report):
    """For each tracking identifier, the values of each code."""
    groups = {}
    for item in report.iterall():
        if item.keyword != "ContentSequence":
            continue
        named = [
            (one.ConceptNameCodeSequence[0].CodeValue, one) for one in item.value if "ConceptNameCodeSequence" in one
        ]
        if title := next((one.TextValue for code, one in named if code == "112039"), None):
            for code, one in named:
                if one.ValueType in ("NUM", "CODE"):
                    value = (
                        float(one.MeasuredValueSequence[0].NumericValue)
                        if one.ValueType == "NUM"
                        else one.ConceptCodeSequence[0].CodeMeaning
                    )
                    groups.setdefault(title, {}).setdefault(code, []).append(value)
    return groups


ALWAYS = ("no shift", "no enhancement", "another's place", "size")  # each takes seconds to export


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [pytest.param(*edit, id=name, marks=() if name in ALWAYS else pytest.mark.slow) for name, edit in EDITS.items()],
)
def test_every_output_agrees(analysed, tmp_path, changes, said, unsaid):
    out = shutil.copytree(analysed / "out", tmp_path / "out")
    result = btrsuper.redraft(out, changes)
    segmentation, report = map(dcmread, btrsuper.export_dicom(out, analysed / "in", tmp_path / "pacs")[:2])
    groups, lesions = measurement_groups(report), rows_of(out / "lesions.csv", "lesion")
    vasari, features = (rows_of(out / name, "feature") for name in ("vasari.csv", "features.csv"))
    page = re.sub(r"<[^>]*>", "", text_of(out / "report.html").partition("<body>")[2]).replace("&gt;", ">")

    assert Result.load(out) == result and said in result.text
    assert btrsuper.check_report(result, text_of(out / "findings.txt")).supported
    assert all(
        sentence.text in page.replace("&#39;", "'").replace("&lt;", "<")
        for sentence in btrsuper.draft_findings(result).sentences
    )
    assert result.text.replace("\n", "\r\n") in "".join(
        one.value for one in report.iterall() if one.keyword == "TextValue"
    )

    for subject in (Subject(result), *Subject.lesions(result)):
        for finding in FINDINGS:
            if (finding in OF_A_LESION) != (subject.index is not None):
                continue
            feature = finding.of(subject)
            title = finding.group or finding.title if subject.index is None else f"Lesion {subject.lesion.id}"
            stated = feature.stated if isinstance(feature.stated, list) else [feature.stated]
            assert groups.get(title, {}).get(finding.code.value, [None]) == pytest.approx(stated), finding.key
            if subject.index is not None:
                cell = lesions[str(subject.lesion.id)][finding.name]
                assert float(cell) == feature.value if isinstance(feature.value, float) else cell == value_text(feature)
    for finding in FINDINGS:
        if finding.in_vasari and finding.name in features:
            assert features[finding.name]["value"] == vasari[finding.key]["value"]
        if finding.in_vasari and finding in OF_A_LESION and not finding.pool:
            assert vasari[finding.key]["value"] == value_text(finding.of(Subject(result, 0)))

    totals = result.volumes_ml
    for part, key in (("enhancing", "F5"), ("enclosed_necrosis", "F7"), ("edema", "F14")):
        own = [getattr(lesion.volumes_ml, part) for lesion in result.lesions]
        assert getattr(totals, part) == (None if None in own else pytest.approx(sum(own), abs=0.01))
        assert (getattr(totals, part) == 0) == (vasari[key]["value"] == "none")
    labels = {segment.SegmentLabel for segment in segmentation.SegmentSequence}
    assert ("enhancing tumour" in labels, "T2/FLAIR hyperintensity" in labels) == (
        totals.enhancing != 0,
        totals.edema != 0,
    )

    tables = [f"{row['value']} {row.get('measurements')}" for row in (*vasari.values(), *features.values())]
    everything = re.sub(r"automatic: [^\n]*", "", "\n".join([page, *tables, str(groups)]))
    everything = re.sub(r"(◀ rightward|leftward ▶)|Thickness of", "", everything)
    assert [words for words in unsaid if words in everything] == []
