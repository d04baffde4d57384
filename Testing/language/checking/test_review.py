import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper import InputError, check_report, draft_findings, override
from btrsuper.apps.cli import main
from btrsuper.findings.registry import VASARI
from btrsuper.findings.ventricles.editing import EFFACEABLE
from btrsuper.language.checking.review import beyond_the_parser
from btrsuper.language.document import findings_document
from phantoms import RING, metastases, result_of

SCRIPTS = Path(__file__).parents[3] / "Scripts/evaluation"
AGREEING = """
There is a 3.5 cm ring-enhancing mass in the right frontal lobe.
A solitary right frontal lesion shows peripheral enhancement and central necrosis.
The mass is surrounded by vasogenic edema.
The midline is shifted 7 mm to the left.
Leftward midline shift of 0.7 cm.
The frontal horn of the right lateral ventricle is compressed, and the left lateral ventricle is not effaced.
No hydrocephalus.
The mass does not cross the midline.
No other lesions are seen.
Herniation and the basal cisterns were not assessed.
The right frontal horn is effaced.
There is mass effect on the right lateral ventricle.
Right frontal ring-enhancing mass with surrounding edema causing 7 mm of leftward shift.
There is no midline shift to the right.
No lesion is seen in the left hemisphere.
The left lateral ventricle is normal.
Mass effect results in partial effacement of the right lateral ventricle and 7 mm of midline shift to the left.
Centered in the right frontal lobe is a necrotic, rim-enhancing mass.
The lesion is not in the left frontal lobe.
"""
DISAGREEING = """
There is a 3.5 mm ring-enhancing mass in the right frontal lobe.
The mass is not in the right frontal lobe.
The mass is on the left.
There is a mass in the right occipital lobe.
The mass is not ring-enhancing.
The mass is not necrotic.
There is no edema or midline shift.
The midline is shifted 7 mm to the right.
The midline is shifted from left to right.
There is a 7 cm midline shift.
There is a midline shift of at least 2 mm.
The right lateral ventricle is not compressed.
The ventricles are normal in size and configuration.
Effacement of the right frontal and temporal horns.
The left frontal horn is effaced.
There is a second lesion.
There are two lesions.
There are bilateral frontal masses.
The mass crosses the midline.
The mass measures 2.3 x 3.5 x 1.7 cm (AP x TV x CC).
The mass measures 3.5 cm craniocaudally.
The mass measures 3.7 cm.
No abnormality.
Enhancement is not seen in the mass.
The mass is 50% necrotic.
There is no mass effect.
No edema and diffusion not assessed.
There is leftward midline shift, with rightward mass effect.
"""
NOT_MEASURABLE = """
The lesion lies in the dominant hemisphere.
The midline is shifted toward the lesion.
The mass measures 3.6 x 2.4 x 1.8.
The mass is unchanged.
The brain is otherwise normal.
No haemorrhage.
Herniation was not assessed but the cisterns are patent.
The basal cisterns are patent and herniation was not assessed.
There is an area of high signal.
Hemorrhage: none.
No restricted diffusion.
The mass shows marked enhancement.
The mass is a glioblastoma.
The mass is frobnicated.
Läsion rechts frontal.
"""


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (line, verdict)
        for lines, verdict in ((AGREEING, "agrees"), (DISAGREEING, "disagrees"), (NOT_MEASURABLE, "not measurable"))
        for line in lines.strip().splitlines()
    ],
)
def test_verdicts(shifted_ring, text, verdict):
    assert [statement.verdict for statement in check_report(shifted_ring, text).statements] == [verdict]


def test_a_disagreement_gives_our_value_and_a_tolerance_widens_lengths(shifted_ring):
    [statement] = check_report(shifted_ring, "There is 9 mm of midline shift.").statements
    assert "7.2 mm of leftward shift" in statement.notes[0]
    assert check_report(shifted_ring, "There is 9 mm of midline shift.", tolerance_mm=2).supported
    assert not check_report(shifted_ring, "There is 7 mm of rightward shift.", tolerance_mm=20).supported


def test_what_the_reader_confirms_becomes_measurable(shifted_ring):
    confirmed = override(shifted_ring, {"F16": "no", "F4": "marked"})
    assert check_report(confirmed, "No haemorrhage. Enhancement is marked.").supported
    assert check_report(confirmed, "The mass is haemorrhagic.").statements[0].verdict == "disagrees"


def test_one_lesion_cannot_borrow_from_another():
    result = result_of(RING, metastases(7)[6])  # a right frontal mass, and a small lesion on the left
    size = result.lesions[0].size_mm.ap
    assert check_report(result, f"A right lesion measures {size:.0f} mm. There are bilateral lesions.").supported
    assert not check_report(result, f"A left lesion measures {size:.0f} mm.").supported
    assert not check_report(result, f"There is a left lesion. It measures {size:.0f} mm.").supported
    assert not check_report(result, "There is a right frontal mass. No other lesions.").supported


def test_omissions(shifted_ring):
    review = check_report(shifted_ring, "There is a right frontal mass with edema. There is midline shift.")
    assert review.supported
    assert {omission.finding for omission in review.omissions if omission.mandatory} == {
        *("enhancement", "size of the lesion", "size of the shift", "direction of the shift", "ventricular effacement")
    }


def test_history_is_skipped_but_findings_after_it_are_not(shifted_ring):
    text = "HISTORY: Left weakness.\nThere is a left frontal mass.\nIMPRESSION: Mass."
    review = check_report(shifted_ring, text)
    assert review.skipped == ["Left weakness."] and review.statements[0].verdict == "disagrees"


any_overrides = st.fixed_dictionaries(
    {},
    optional={
        **{one.key: st.floats(1, 200) if one.unit else st.sampled_from(one.values.categories) for one in VASARI},
        "effaced": st.lists(st.sampled_from(EFFACEABLE), max_size=4),
        "enlarged": st.booleans(),
        "asymmetric": st.booleans(),
    },
)


@given(
    st.sampled_from([(), (RING,), (replace(RING, rim_mm=0),), metastases(2), metastases(20)]),
    any_overrides,
    st.floats(1, 25),
    st.sampled_from(["leftward", "rightward"]),
)
def test_our_own_drafts_pass_on_the_parser_alone(masses, changes, shift_mm, direction):
    result = override(result_of(*masses), {"shift_mm": shift_mm, "direction": direction})
    for key, value in changes.items():
        try:
            result = override(result, {key: value})
        except InputError as error:
            assert "contradicts" in str(error) or "none was segmented" in str(error)
    assert set(beyond_the_parser(result)) <= {draft_findings(result).not_assessed.text}
    review = check_report(result, findings_document(result))
    assert review.supported and not review.omissions
    assert len(review.statements) == len(draft_findings(result).sentences)


def test_the_command(shifted_ring, tmp_path, capsys):
    shifted_ring.save(tmp_path / "result.json")

    def run(text, *options):
        (tmp_path / "report.txt").write_bytes(text.encode("utf-16"))
        return main(["check-report", str(tmp_path / "result.json"), str(tmp_path / "report.txt"), *options])

    assert run("A right frontal mass.\r\n") == 0 and "omitted" in capsys.readouterr().out
    assert run("A left frontal mass.", "--json") == 1
    assert json.loads(capsys.readouterr().out)["statements"][0]["verdict"] == "disagrees"
    assert run("No herniation.") == 1
    assert run(" \n") == run("mass " * 20_000) == run("A mass.", "--tolerance", "nan") == 2


def test_checking_loads_nothing_heavy():
    code = "import sys, btrsuper.apps.cli, btrsuper.language.checking;"
    code += "print({'torch', 'scipy', 'httpx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_held_out_drafts_of_btreport(real_data, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    script = runpy.run_path(str(SCRIPTS / "evaluate_checker.py"))
    script["on_btreport"](real_data, tally := script["Tally"](verbose=False))
    share = {name.removeprefix("BTReport, "): tally.flagged[name] / total for name, total in tally.total.items()}
    assert min(share["labelled faulty"], share["corrupted"], share["sentences on what is not measured"]) >= 0.98
    assert share["labelled right"] < 0.05
