import json
import re
import runpy
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper.errors import InputError
from btrsuper.language.parsing import Cues, parse_report, read_statements

SCRIPTS = Path(__file__).parents[3] / "Scripts/evaluation"


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("A mass measures approximately 55*80*73mm.", [55, 80, 73]),
        ("The lesion measures 6.8 x 4.4 x 4.8 cm (AP, TV, CC).", [68, 44, 48]),
        ("A mass of 2.2 cm (anteroposterior) × 24 mm (transverse).", [22, 24]),
        ("A 9-mm nodule and a 2,5 cm mass.", [25]),
        ("The mass measures 3.0 cm, previously 4.1 cm.", [30]),
        ("The mass measures 3.0 x 2.0 cm (previously 4.1 x 3 cm).", [30, 20]),
        ("The mass has decreased from 4.1 cm to 3 cm.", [30]),
        ("The mass previously measured 4.1 cm and now measures 3 cm.", [30]),
        ("The mass measures 3 cm, compared with 4 cm on the prior study.", [30]),
        ("The previously seen mass measures 3 cm.", [30]),
        ("Previously, the lesion measured 2.1 cm.", None),
        ("A mass causes 14 mm of leftward midline shift.", None),
        ("A 12 mm lesion with edema measuring 6 cm.", [12]),
        ("A mass with a thick (>3 mm) enhancing margin.", None),
        ("A lesion lies 15 mm from the motor cortex.", None),
        ("A lesion is present. There is a 7 mm aneurysm. Tonsillar herniation of 6 mm.", None),
        ("A mass. No 5 cm lesion.", None),
        ("A large mass. A smaller lesion measures 4 mm.", None),
        ("TECHNIQUE: 5 mm slices.\nFINDINGS: A mass.", None),
    ],
)
def test_size(text, size):
    assert parse_report(text).largest_size_mm == size


@pytest.mark.parametrize(
    ("text", "present"),
    [
        ("", {}),
        ("Normal study.", {"lesion": False}),
        ("No intracranial mass or abnormal enhancement.", {"lesion": False, "enhancing": False}),
        ("No enhancing lesion.", {"enhancing": False}),
        ("No mass effect.", {}),
        ("No mass. The pituitary enhances. Normal enhancement of the dural sinuses.", {"lesion": False}),
        ("A non-enhancing mass.", {"lesion": True, "enhancing": False}),
        ("A mass with a non-enhancing component.", {"lesion": True}),
        ("A mass, hypointense on T1 and hyperintense on FLAIR.", {"lesion": True}),
        ("The mass does not enhance.", {"lesion": True, "enhancing": False}),
        ("A mass. No ring enhancement.", {"lesion": True}),
        (
            "A mass. No edema, necrosis or enhancement.",
            {"lesion": True, **dict.fromkeys(("edema", "necrosis", "enhancing"), False)},
        ),
        ("A mass with no necrosis and marked oedema.", {"lesion": True, "necrosis": False, "edema": True}),
        ("A mass. No enhancement, mild edema.", {"lesion": True, "enhancing": False, "edema": True}),
        ("Edema around the mass is absent.", {"lesion": True, "edema": False}),
        ("The edema does not cross the midline.", {"edema": True}),
        ("A mass. Necrosis is not observed.", {"lesion": True, "necrosis": False}),
        ("A mass. Enhancement: none.", {"lesion": True, "enhancing": False}),
        ("A mass. No edema in the brainstem.", {"lesion": True}),
        ("An enhancing mass. No other enhancing lesions.", {"lesion": True, "enhancing": True}),
        ("A mass in the frontal lobe of the brain, around which there is no\nedema.", {"lesion": True, "edema": False}),
        ("A mass. Enhancement was not assessed.", {"lesion": True}),
        ("HISTORY: Left frontal mass?\nFINDINGS: No mass.", {"lesion": False}),
    ],
)
def test_presence(text, present):
    assert parse_report(text).present == present


def test_a_grade_is_not_a_doubt():
    texts = ("Mild edema.", "Probable edema.", "Possible edema.", "Edema cannot be excluded.")
    assert [parse_report(text).certainty.get("edema", 1) for text in texts] == [1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize(
    ("text", "count", "side", "compartment"),
    [
        ("No mass.", 0, None, None),
        ("A right-handed man with a left parietal mass.", 1, "left", None),
        ("A left frontal mass pushing the septum to the right.", 1, "left", None),
        ("A mass to the left of the falx.", 1, "left", "extra-axial"),
        ("A right temporal lobe mass compresses the left lateral ventricle.", 1, "right", "intra-axial"),
        ("A left frontal mass with shift of the midline to the right.", 1, "left", None),
        ("A left frontal mass. Old infarct in the right occipital lobe. Right maxillary sinus cyst.", 1, "left", None),
        ("Three lesions in the left frontal lobe and the right cerebellum.", 3, "bilateral", "intra-axial"),
        ("Multiple nodules in both cerebral hemispheres.", 2, "bilateral", "intra-axial"),
        ("A left parietal mass. No lesion in the right hemisphere.", 1, "left", None),
        ("A mass in the left frontal lobe, with a dural tail.", 1, "left", "extra-axial"),
        ("An intra-axial mass abuts the falx.", 1, None, "intra-axial"),
        ("A mass in the pons. No extra-axial collection.", 1, None, "intra-axial"),
    ],
)
def test_count_side_and_compartment(text, count, side, compartment):
    cues = parse_report(text)
    assert (cues.min_count, cues.side, cues.compartment) == (count, side, compartment)


def test_shift_and_ventricles():
    cues = parse_report("3 mm right-to-left midline shift. Partial effacement of the right lateral ventricle.")
    assert (cues.shift_mm, cues.shift_direction, cues.ventricles_effaced, cues.side) == (3, "leftward", True, None)


def test_a_tissue_is_denied_only_on_a_sequence_that_shows_it():
    assert parse_report({"t1": "A mass with no enhancement."}).present == {"lesion": True}
    cues = parse_report({"global": "A mass.", "t1c": "No enhancement.", "flair": "Surrounding high signal."})
    assert cues.present == {"lesion": True, "enhancing": False, "edema": True}
    assert [(span.section, span.text) for span in cues.spans["enhancing"]] == [("t1c", "enhancement")]


WORDS = re.findall(
    r"\S+",
    "no not , . ( ) and or with the a mass lesions edema enhancing left right both frontal horn ventricle shift "
    "midline 3 2.5 0 cm mm x % mL previously larger two effaced is of crosses thick possible not assessed \n ; ? é",
)


@given(st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join) | st.text(max_size=60))
def test_any_text_parses_and_its_spans_quote_it(text):
    cues = parse_report(text)
    assert Cues.model_validate_json(cues.model_dump_json()) == cues
    assert all(text[span.start : span.end] == span.text for spans in cues.spans.values() for span in spans)


@pytest.mark.parametrize("unit", ["no mass, ", "1 x ", "left ", " ", "9", "\n", "( 3 mm "])
def test_the_longest_report_is_read_in_seconds_and_a_longer_one_is_refused(unit):
    text, start = unit * (50_000 // len(unit)), time.process_time()
    read_statements(text)
    assert time.process_time() - start < 5
    with pytest.raises(InputError, match="50,000"):
        read_statements(text * 2)


def test_held_out_radgenome(real_data):
    script = runpy.run_path(str(SCRIPTS / "evaluate_parser.py"))
    reports = json.loads((real_data / "reports" / "radgenome.json").read_text())
    figures = script["figures"]({case: text for case, text in reports.items() if not script["for_tuning"](case)})
    for name, least in (("size exact", 0.98), ("compartment stated", 0.7), ("compartment right", 0.92)):
        assert figures[name][0] >= least * figures[name][1] > 0


def test_mirroring_the_words_of_a_real_report_mirrors_its_cues(real_data):
    swap = {"left": "right", "right": "left", "leftward": "rightward", "rightward": "leftward"}
    for name in ("radgenome.json", "textbrats.json"):
        for text in json.loads((real_data / "reports" / name).read_text()).values():
            cues = parse_report(text)
            mirrored = parse_report(re.sub(r"(?i)\b(left|right)(ward)?\b", lambda word: swap[word[0].lower()], text))
            assert mirrored.side == swap.get(cues.side, cues.side)
            assert mirrored.shift_direction == swap.get(cues.shift_direction)
