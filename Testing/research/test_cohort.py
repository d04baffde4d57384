import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import psutil
import pytest
from distributed import Client, WorkerPlugin
from filelock import FileLock
from PIL import Image

import btrsuper
from btrsuper.anatomy.registration import Registration
from btrsuper.apps.cli import main
from btrsuper.findings.doubting import with_quality
from btrsuper.formats.tables import IDS, read_sheet
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.volume import Volume
from btrsuper.language.parsing import read_reports
from btrsuper.outputs import folder as documents
from btrsuper.research.cohort import cluster, job
from btrsuper.research.cohort.collation import collate
from btrsuper.research.cohort.features import COLUMNS, PAPER
from btrsuper.research.cohort.record import CaseRecord, finished
from btrsuper.schema.quality import Aspect, Doubt, Quality
from btrsuper.schema.terms import Step
from btrsuper.segmentation import models
from btrsuper.workflow.examination import Examination
from btrsuper.workflow.inputs import Inputs
from cohort_files import paint, rows_of
from llm_stub import serving

GOOD, BAD = "=007 <b>&", "broken"
METADATA = {"Clinical Report": "Patient: Jane Roe. A right frontal mass.", "Age": 93, "idh_status": 0.0, "Name": "Roe"}


@pytest.fixture(scope="module")
def first_run(synthetic, tmp_path_factory):
    """The command itself on BTReport's layout, with one good case and one that is cut short."""
    top = tmp_path_factory.mktemp("cohort")
    for case in (GOOD, BAD):
        (top / "root" / case).mkdir(parents=True)
        shutil.copy(synthetic / "synthetic_t1.nii.gz", top / "root" / case / "Roe-t1n.nii.gz")
        shutil.copy(synthetic / "synthetic_true_mask.nii.gz", top / "root" / case / "Roe-seg.nii.gz")
    os.truncate(top / "root" / BAD / "Roe-t1n.nii.gz", 5000)
    (top / "root" / GOOD / "metadata.json").write_text(json.dumps(METADATA))
    command = [sys.executable, "-m", "btrsuper", "cohort", top / "root", "-o", top / "out", "--masks", "--workers", "1"]
    return top, subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def really(first_run, in_process, tmp_path):
    """Runs on a copy of the first run."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "root" / BAD)

    def run(**options):
        options = {"masks": True, "scheduler": in_process, "progress": False} | options
        return btrsuper.analyze_cohort(tmp_path / "root", tmp_path / "out", **options)

    run.study, run.folder, run.meanwhile = tmp_path / "root" / GOOD, tmp_path / "out" / GOOD, lambda: None
    run.row = lambda: rows_of(tmp_path / "out/features.csv")[0]
    return run


@pytest.fixture
def again(really, first_run, monkeypatch):
    """The same, where an analysis only writes the first run's files again."""

    def replay(out, before, inputs, progress):
        really.meanwhile()
        progress(Step.WRITE)
        out.mkdir(exist_ok=True)
        for name in documents.OUTPUTS:
            shutil.copy(first_run[0] / "out" / GOOD / name, out)

    monkeypatch.setattr(Inputs, "examination", lambda self, patient, device, progress, out: progress)
    monkeypatch.setattr(job, "analyze_into", replay)
    return really


def test_a_bad_case_is_recorded_and_the_good_one_measured(first_run):
    top, ran = first_run
    assert (ran.returncode, "1 analysed, 0 up to date, 1 failed" in ran.stdout) == (1, True), ran.stderr
    assert "2/2 cases" in ran.stderr and "left" in ran.stderr and "Traceback" not in ran.stderr
    assert rows_of(top / "out/failures.csv") == [{"case": BAD, "step": "Reading the study"}]
    assert "Roe-t1n.nii.gz" in (top / "out" / BAD / "failure.txt").read_text(encoding="utf-8")

    [row] = rows_of(top / "out/features.csv")
    assert (row["side_of_epicentre"], row["tumour_location"], row["shift_direction"]) == (
        "right",
        "frontal",
        "leftward",
    )
    assert float(row["shift_mm"]) == pytest.approx(7, abs=0.5) and float(row["lesion_ap_mm"]) == pytest.approx(
        40, abs=2
    )
    assert (row["case"], row["age"], row["idh"], row["segmentation"]) == (f"'{GOOD}", "90", "0", "mask")
    assert tuple(btrsuper.btreport_features(btrsuper.Result.load(top / "out" / GOOD))) == PAPER and len(PAPER) == 22
    assert read_sheet(top / "out/features.csv", IDS).columns["case"] == [GOOD]
    [(folder, record)] = finished(top / "out")
    assert (folder.name, record.case, record.images) == (GOOD, GOOD, {"t1": top / "root" / GOOD / "Roe-t1n.nii.gz"})


def test_the_cohorts_own_files_name_no_patient_and_the_index_shows_each_case(first_run):
    out = first_run[0] / "out"
    assert not [path.name for path in out.iterdir() if path.is_file() and b"Roe" in path.read_bytes()]
    assert read_reports(out / "clinical_reports.json")[GOOD].endswith("A right frontal mass.")
    page = (out / "index.html").read_text(encoding="utf-8")
    assert GOOD not in page and 'src="./%3D007%20%3Cb%3E%26/thumbnail.jpg"' in page and "broken/failure.txt" in page
    with Image.open(out / GOOD / "thumbnail.jpg") as picture:
        assert picture.convert("L").getextrema()[1] > 200


def test_a_doubtful_case_leads_the_index_until_it_is_marked_as_reviewed(first_run, tmp_path):
    out = shutil.copytree(first_run[0] / "out", tmp_path / "out")
    result = btrsuper.Result.load(shutil.copytree(out / GOOD, out / "zzz"))
    with_quality(result, Quality.of([Doubt(Aspect.SHIFT, "A reason.", (0, 0, 0))], None)).save(out / "zzz")
    btrsuper.redraft(out / "zzz")
    collate(out, [GOOD, "zzz"], {BAD: "Reading the study"})
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.index("<h3>zzz") < page.index("<h3>=007") and "1 still to be looked at" in page

    assert main(["mark-reviewed", str(out), "nobody"]) == 2 and main(["mark-reviewed", str(out), "zzz"]) == 0
    plain, marked = rows_of(out / "features.csv")
    assert (plain["review"], marked["review"], marked["reviewed"], marked["warnings"][:8]) == (
        "no",
        "yes",
        "yes",
        "A reason",
    )
    assert "shift_mm" not in marked["estimated"].split() and rows_of(out / "failures.csv")[0]["case"] == BAD
    assert "0 still to be looked at" in (out / "index.html").read_text(encoding="utf-8")
    assert "flagged 1 study, and a reader marked 1 of these" in (out / "methods.md").read_text(encoding="utf-8")
    btrsuper.mark_reviewed(out, "zzz", reviewed=False)
    assert "shift_mm" in rows_of(out / "features.csv")[1]["estimated"].split()


def test_the_dictionary_explains_every_column_and_the_methods_name_the_tables_digests(first_run):
    out = first_run[0] / "out"
    entries, methods = rows_of(out / "dictionary.csv"), (out / "methods.md").read_text(encoding="utf-8")
    for table in ("features.csv", "lesions.csv"):
        [row] = rows_of(out / table)
        assert [entry["column"] for entry in entries if entry["table"] == table and entry["meaning"]] == list(row)
        assert f"{table}: {hashlib.sha256((out / table).read_bytes()).hexdigest()}" in methods
    assert f"1 study with BTRSuper {btrsuper.__version__} (Python" in methods and "1 further study" in methods
    assert GOOD in read_reports(out) and "methods" not in read_reports(out)


def test_the_data_set_holds_each_column_in_one_type(first_run):
    [entry] = map(json.loads, (first_run[0] / "out/dataset.jsonl").read_text(encoding="utf-8").splitlines())
    assert entry["case"] == GOOD and "leftward midline shift" in entry["findings"]
    for name, column in COLUMNS.items():
        assert isinstance(entry[name], (float | int if column.numeric else str) | None), name


def test_datasets_loads_the_output_folder(first_run, tmp_path):
    datasets = pytest.importorskip("datasets", reason="needs `pip install datasets`")
    loaded = datasets.load_dataset(str(first_run[0] / "out"), split="train", cache_dir=str(tmp_path))
    assert loaded[0]["case"] == GOOD and loaded.features["sex"].dtype == "string"


def test_a_copied_cohort_is_up_to_date_and_its_record_follows_the_inputs(again):
    written = (again.folder / "result.json").stat().st_mtime_ns
    assert again().up_to_date == [GOOD]
    assert (again.folder / "result.json").stat().st_mtime_ns == written
    assert CaseRecord.load(again.folder).images["t1"].parent == again.study


def append(path):
    path.write_bytes(path.read_bytes() + b"\0")


@pytest.mark.parametrize(
    "change",
    [
        lambda run: append(run.study / "Roe-t1n.nii.gz"),
        lambda run: append(run.study / "Roe-seg.nii.gz"),
        lambda run: shutil.copy(run.study / "Roe-t1n.nii.gz", run.study / "flair.nii.gz"),
        lambda run: (run.study / "metadata.json").write_text('{"age": 50}'),
        lambda run: (run.study / "dataset.json").write_text('{"labels": {"edema": 1}}'),
        lambda run: (run.folder / "case.json").unlink(),
        lambda run: (run.folder / "report.html").unlink(),
        lambda run: os.truncate(run.folder / "result.json", 100),
    ],
)
def test_a_case_whose_inputs_changed_or_whose_folder_is_unfinished_is_done_again_once(again, change):
    change(again)
    assert (again().analysed, again().up_to_date) == ([GOOD], [GOOD])


def test_other_labels_weights_or_version_make_a_case_out_of_date(again, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_check_setup", lambda settings, needs_model: None)
    weights = tmp_path / "model.safetensors"
    assert again(labels="1=edema,2=necrosis,3=enhancing").analysed == again(masks=False).analysed == [GOOD]
    for content in ("early", "late"):
        weights.write_text(content)
        assert again(masks=False, weights=weights).analysed == again(masks=False, weights=weights).up_to_date == [GOOD]
    for module in ("job", "run"):
        monkeypatch.setattr(f"btrsuper.research.cohort.{module}.__version__", "99")
    assert again(masks=False, weights=weights).analysed == [GOOD]


def type_into(folder):
    with (folder / "findings.txt").open("a", encoding="utf-8") as file:
        file.write("Seen by Dr Roe.")


def at_the_last_moment(monkeypatch, edit):
    """Once, between the measuring and the writing."""
    analysis, waiting = Examination.analysis, [edit]

    def interrupted(*arguments, **options):
        done = analysis(*arguments, **options)
        while waiting:
            waiting.pop()()
        return done

    monkeypatch.setattr(Examination, "analysis", interrupted)


def test_a_corrected_mask_is_measured_in_one_step_with_the_readers_other_work(really):
    before = really.row()
    btrsuper.redraft(really.folder, {"F16": "yes"})
    type_into(really.folder)
    picture = (really.folder / "thumbnail.jpg").read_bytes()
    painted_ml = sum(paint(really.folder / "segmentation.nii.gz", at, 8) for at in ((-34, -48, 34), (32, 22, 26)))
    mask = (really.folder / "segmentation.nii.gz").read_bytes()

    assert (really().analysed, really().up_to_date) == ([GOOD], [GOOD])
    row, out = really.row(), really.folder.parent
    assert float(row["enhancing_ml"]) == pytest.approx(float(before["enhancing_ml"]) + painted_ml, abs=0.002)
    assert (row["edited"], row["segmentation"], row["haemorrhage"]) == ("F16 segmentation text", "mask", "yes")
    lesions = [(one["lesion"], one["side_of_epicentre"], one["edited"]) for one in rows_of(out / "lesions.csv")]
    assert lesions == [("1", "right", "haemorrhage segmentation"), ("2", "left", "segmentation")]
    assert (really.folder / "segmentation.nii.gz").read_bytes() == mask
    assert (really.folder / "thumbnail.jpg").read_bytes() != picture
    assert "Seen by Dr Roe." in (really.folder / "findings.txt").read_text(encoding="utf-8")
    assert not [path.name for path in out.iterdir() if path.is_file() and b"Roe" in path.read_bytes()]
    assert "A reader corrected the segmentation in this study" in (out / "methods.md").read_text(encoding="utf-8")

    contents = documents.digests_in(really.folder)
    assert "move the case's folder away" in really(labels="1=edema,2=necrosis,3=enhancing").failed[GOOD]
    assert rows_of(out / "failures.csv") == [{"case": f"'{GOOD}", "step": "Keeping a reader's edits"}]
    assert not rows_of(out / "features.csv") and not list(finished(out))
    assert really().up_to_date == [GOOD] and documents.digests_in(really.folder) == contents


@pytest.mark.slow
def test_what_is_typed_and_overridden_during_an_analysis_is_kept(really, monkeypatch):
    at_the_last_moment(
        monkeypatch, lambda: (btrsuper.redraft(really.folder, {"shift_mm": 9}), type_into(really.folder))
    )
    (really.study / "metadata.json").write_text('{"age": 50}')
    assert really().analysed == [GOOD]
    assert [really.row()[name] for name in ("age", "shift_mm", "edited")] == ["50.0", "9.0", "shift_mm text"]
    assert "Seen by Dr Roe." in (really.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_what_is_painted_during_an_analysis_is_measured_by_the_next_run(really, monkeypatch):
    at_the_last_moment(monkeypatch, lambda: paint(really.folder / "segmentation.nii.gz", (-34, -48, 34), 8))
    (really.study / "metadata.json").write_text('{"age": 50}')
    assert "run the same command again" in really().failed[GOOD]
    assert really().analysed == [GOOD] and really.row()["number_of_lesions"] == "2.0"


def test_a_mask_that_is_corrected_after_its_turn_keeps_its_case_out_of_the_tables(really):
    out = really.folder.parent
    paint(really.folder / "segmentation.nii.gz", (-34, -48, 34), 8)
    [outcome] = collate(out, [GOOD], {})
    assert "has been corrected" in outcome.message and not rows_of(out / "features.csv")
    assert rows_of(out / "failures.csv") == [{"case": f"'{GOOD}", "step": "Writing the tables"}]


@pytest.mark.parametrize("name", ["registration.npz", "result.json"])
@pytest.mark.slow
def test_a_damaged_file_is_mended_and_no_edit_is_lost(really, name):
    btrsuper.redraft(really.folder, {"shift_mm": 9})
    os.truncate(really.folder / name, 100)
    assert really().analysed == [GOOD] and really.row()["shift_mm"] == "9.0"
    assert Registration.load(really.folder / "registration.npz").failure is None
    assert btrsuper.Result.load(really.folder).overrides == {"shift_mm": 9}


def test_an_override_reaches_the_table(again):
    btrsuper.redraft(again.folder, {"shift_mm": 9})
    again()
    [row] = rows_of(again.folder.parent / "features.csv")
    assert (row["shift_mm"], "shift_mm" in row["edited"]) == ("9.0", True)


def test_a_language_model_words_finished_cases_without_analysing_them_again(again):
    def entry():
        return json.loads((again.folder.parent / "dataset.jsonl").read_bytes())

    plain = (again.folder / "findings.txt").read_bytes()
    with serving((500, {}), str(btrsuper.draft_findings(btrsuper.Result.load(again.folder)))) as stub:
        for model in (None, "stub", "stub"):  # it fails, it answers, and then it is not asked
            assert again(server=btrsuper.Server(stub.url, "stub")).up_to_date == [GOOD]
            assert entry()["llm_model"] == model
    assert len(stub.requests) == 2 and "Worded by: stub" in entry()["llm_findings"]
    again()
    assert entry()["llm_findings"] is None and (again.folder / "findings.txt").read_bytes() == plain


def test_a_language_model_leaves_a_readers_words_alone(again):
    type_into(again.folder)
    with serving() as stub:
        assert again(server=btrsuper.Server(stub.url, "stub")).up_to_date == [GOOD]
    assert not stub.requests and (again.folder / "findings.txt").read_text(encoding="utf-8").endswith("Dr Roe.")


def test_a_missing_mask_or_an_error_of_ours_fails_only_its_case(again):
    shutil.copytree(again.study, again.study.with_name("unlucky"))
    shutil.copytree(again.study, again.study.with_name("unmasked"), ignore=shutil.ignore_patterns("*seg*"))
    again.meanwhile = lambda: 1 / 0
    summary = again()
    assert summary.up_to_date == [GOOD] and "has no mask" in summary.failed["unmasked"]
    assert "Traceback" in (again.folder.with_name("unlucky") / "failure.txt").read_text()


def test_a_failure_is_remedied_in_the_cohorts_terms(again):
    write_volume(Volume(np.ones((8, 8, 8), np.uint8), np.eye(4)), again.study / "second_t1.nii.gz")
    (again.study.with_name("--t1")).mkdir()
    shutil.copy(again.study / "Roe-t1n.nii.gz", again.study.with_name("--t1") / "dwi.nii.gz")
    failed = again().failed
    assert failed[GOOD].endswith("; choose one in a list's column `t1`.")
    assert "--t1 has no volume" in failed["--t1"] and "in a list's columns" in failed["--t1"]


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group")
def test_ctrl_c_ends_the_run_and_its_workers_with_one_sentence(first_run, tmp_path):
    command = [
        sys.executable,
        "-m",
        "btrsuper",
        "cohort",
        first_run[0] / "root",
        "-o",
        tmp_path,
        "--workers",
        "1",
        "-q",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a test run in the background ignores it
    ) as run:
        while run.poll() is None and not (tmp_path / "cohort.json").exists():
            time.sleep(0.05)
        workers = psutil.Process(run.pid).children()
        os.killpg(run.pid, signal.SIGINT)
        [message] = run.communicate()[1].splitlines()
    assert (run.returncode, "was stopped" in message) == (130, True)
    assert workers and not [one for one in psutil.wait_procs(workers, 2)[1] if one.status() != psutil.STATUS_ZOMBIE]


def test_a_worker_loads_the_model_once(again, tmp_path, monkeypatch):
    loads, load_weights = [], models.load_weights
    monkeypatch.setattr(models, "load_weights", lambda path: loads.append(path) or load_weights(path))
    shutil.copytree(again.study, again.study.with_name("twin"))
    weights = shutil.copy(models.BUNDLED, tmp_path)
    assert len(again(masks=False, weights=weights).analysed) == 2
    models.load_segmenter(tmp_path / models.BUNDLED.name, False)  # as `analyze` does
    assert len(loads) == 1


def test_what_every_case_would_meet_ends_the_run(again):
    with pytest.raises(btrsuper.InputError, match="weights"):
        again(masks=False, weights=again.study / "Roe-t1n.nii.gz")
    with FileLock(again.folder.parent / ".lock"), pytest.raises(btrsuper.InputError, match="another run"):
        again()
    assert list(finished(again.folder.parent))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent -o new", "does not exist"),
        ("root -o root", "holds the studies"),
        ("root -o .", "is not a cohort's output"),
        ("root -o new --labels 1=edema", "add --masks"),
        ("root -o new --workers 2 --scheduler tcp://127.0.0.1:{port}", "drop"),
        ("root -o new --scheduler tcp://127.0.0.1:{port}", "No Dask scheduler answers"),
    ],
)
def test_bad_input_exits_2_with_one_sentence(first_run, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(first_run[0])
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert main(["cohort", *arguments.format(port=silent.getsockname()[1]).split()]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message and not (first_run[0] / "new").exists()


@pytest.mark.slow
def test_two_private_workers_outlive_a_case_that_kills_them(again, first_run):
    class Poison(WorkerPlugin):
        def setup(self, worker):
            from btrsuper.research.cohort import cluster, job

            cluster.run_case = lambda case, settings: (
                os._exit(1) if case.name == "poison" else job.run_case(case, settings)
            )

    for name in ("poison", "twin"):
        shutil.copytree(again.study, again.study.with_name(name))
    shutil.copytree(again.folder, again.folder.with_name("twin"))
    environment = dict(os.environ)
    with cluster.local_cluster(2) as local, Client(local, set_as_default=False) as client:
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        listening = {
            one.laddr.ip for process in processes for one in process.net_connections() if one.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"} and local.scheduler_address.startswith("tls://")
        assert not local.scheduler.http_application.applications  # no dashboard
        client.register_plugin(Poison())
        summary = again(scheduler=local)
    assert summary.up_to_date == [GOOD, "twin"] and "killed" in summary.failed["poison"]
    [expected] = rows_of(first_run[0] / "out/features.csv")
    assert rows_of(again.folder.parent / "features.csv") == [expected, expected | {"case": "twin"}]
    assert dict(os.environ) == environment


def test_writing_the_tables_takes_no_more_memory_for_more_cases(first_run, tmp_path):
    names, peaks = [f"case{index}" for index in range(60)], []
    for name in names:
        (tmp_path / name).symlink_to(first_run[0] / "out" / GOOD)
    collate(tmp_path, names[:1], {})
    for count in (10, 60):
        tracemalloc.start()
        collate(tmp_path, names[:count], {})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(rows_of(tmp_path / "features.csv")) == 60 and peaks[1] < 1.5 * peaks[0]
