import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering

import btrsuper
from btrsuper.apps.cli import main
from btrsuper.research.cohort.features import COLUMNS
from btrsuper.research.topics import coverage, run
from btrsuper.research.topics.blanking import common_words
from btrsuper.research.topics.claims import Said, by_parser
from btrsuper.research.topics.clusters import cluster
from btrsuper.research.topics.embedding import EMBEDDER, embed
from llm_stub import serving

REPORTS = {
    "MRN7001": "Patient: Jane Roe. There is 5 mm of leftward midline shift. Dr. Okafor notes uncal herniation.",
    "MRN7002": "There is no midline shift. There is mild uncal herniation.",
    "MRN7003": "There is 3 mm of rightward midline shift, with surrounding edema. =<mass> is frontal.",
}


@pytest.fixture(scope="module")
def embedder():
    try:
        embed(["a"], EMBEDDER)
    except btrsuper.InputError:
        pytest.skip(f"needs {EMBEDDER} from the model hub")


@pytest.fixture
def reports(tmp_path):
    (tmp_path / "reports.json").write_text(json.dumps(REPORTS), encoding="utf-8")
    return tmp_path / "reports.json"


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        (
            "A mass in the left frontal and parietal lobes, with clear boundaries, measuring 3 x 4 x 5 cm.",
            ["A mass in the left frontal and parietal lobes", "Clear boundaries", "Measuring 3 x 4 x 5 cm"],
        ),
        (
            "Mixed high and low signal on T2 and FLAIR, and patchy and nodular enhancement.",
            ["Mixed high and low signal on T2 and FLAIR", "Patchy and nodular enhancement"],
        ),
        ("No hemorrhage, edema, or midline shift.", ["No hemorrhage", "No edema", "No midline shift"]),
        ("History: headache.\n\nFindings: edema; tortuous optic nerves.", ["Edema", "Tortuous optic nerves"]),
    ],
)
def test_a_report_is_divided_into_claims_that_stand_alone(text, claims):
    assert [one.text for one in by_parser("", text, {"mixed", "tortuous", "optic", "nerves"})] == claims


def test_an_unknown_word_is_shown_only_if_several_reports_have_it_in_lower_case():
    texts = [f"There is mild pneumocephalus per Lindqvist, as {name} was told." for name in ("ann", "bo", "cy")]
    shown = " ".join(one.text for one in by_parser("", texts[0], common_words(texts)))
    assert "pneumocephalus" in shown and "Lindqvist" not in shown and "ann" not in shown


def test_coverage_names_columns_of_the_cohort_table_and_what_none_measures():
    named = {*coverage._BY_DETAIL.values(), *(name for names in coverage._BY_TOPIC.values() for name in names)}
    assert named <= set(COLUMNS)
    ring, bleeding = by_parser("", "There is ring enhancement. There is hemorrhage.")
    assert (ring.features, ring.unmeasured) == ({"enhancement_quality"}, {"enhancement pattern"})
    assert (bleeding.features, bleeding.unmeasured) == (set(), {"haemorrhage"})


@given(st.integers(0, 1000), st.integers(2, 30), st.floats(0.05, 1.2))
def test_the_clusters_are_scikit_learns(seed, count, distance):
    vectors = np.random.default_rng(seed).normal(size=(count, 4))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    theirs = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=distance).fit(vectors)
    topics = cluster([Said("", str(at)) for at in range(count)], vectors, distance)
    members = [[int(claim.text) for claim in topic.claims] for topic in topics]
    assert sorted(map(sorted, members)) == sorted(
        np.flatnonzero(theirs.labels_ == k).tolist() for k in {*theirs.labels_}
    )
    assert list(map(len, members)) == sorted(map(len, members), reverse=True)
    closeness = (vectors[members[0]] @ vectors[members[0]].T).mean(axis=1)
    assert closeness[0] == pytest.approx(closeness.max(), abs=1e-4) and topics[0].name == str(members[0][0])


def test_topics_are_ranked_and_written_without_identifiers(embedder, reports, tmp_path):
    assert main(["topics", str(reports), "-o", str(tmp_path / "out")]) == 0
    written = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()}
    shift, herniation, *rest = csv.DictReader(written["topics.csv"].splitlines())
    assert (shift["claims"], shift["reports"], shift["covered"], shift["features"]) == ("3", "3", "yes", "max_shift")
    assert (herniation["claims"], herniation["covered"], herniation["not_measured"]) == ("2", "no", "herniation")
    assert any(row["topic"].startswith("'=<mass>") for row in rest) and "<mass>" not in written["topics.html"]
    assert not [word for word in ("Roe", "Okafor", "MRN") if word in "".join(written.values())]


def test_a_language_model_divides_and_names_and_sees_no_identifier(embedder, reports):
    findings = json.dumps({"findings": ["There is midline shift.", "The basal cisterns are patent."]})
    with serving(findings, findings, findings, '{"name": "Basal cisterns"}', "no JSON") as stub:
        topics = btrsuper.find_topics(reports, server=btrsuper.Server(stub.url, "stub"), llm_claims=True)
    assert [(topic.name, topic.named_by, topic.covered, topic.reports) for topic in topics.ranked] == [
        ("Basal cisterns", "stub", "no", 3),
        ("There is midline shift", "central claim", "yes", 3),
    ]
    assert not [word for word in ("Roe", "Okafor", "MRN") if word in json.dumps(stub.requests)]
    with serving((500, {})) as stub, pytest.raises(btrsuper.InputError, match="HTTP 500"):
        btrsuper.find_topics(reports, server=btrsuper.Server(stub.url, "stub"))


def test_too_many_reports_are_sampled_and_it_says_so(embedder, reports, monkeypatch):
    monkeypatch.setattr(run, "MOST_CLAIMS", 1)
    assert "a random 1 of 3 reports" in str(btrsuper.find_topics(reports))


def test_radgenomes_commonest_topics_include_shift_and_size(embedder, real_data, tmp_path):
    if not (path := real_data / "reports" / "radgenome.json").exists():
        pytest.skip(f"needs {path}")
    sample = dict(list(json.loads(path.read_bytes()).items())[::15])
    (tmp_path / "sample.json").write_text(json.dumps(sample), encoding="utf-8")
    first = btrsuper.find_topics(tmp_path / "sample.json", top=5).shown
    [shift] = [topic for topic in first if topic.features == ["max_shift"]]
    assert shift.reports == sum("midline" in text.lower() for text in sample.values())
    assert ["lesion_sizes_cm"] in [topic.features for topic in first]
