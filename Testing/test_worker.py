import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from btrsuper.apps.worker import jobs as worker_jobs
from btrsuper.apps.worker import server as worker
from btrsuper.schema.terms import Step
from btrsuper.workflow.demo import SHIFT_MM

MODULE = Path(__file__).parent.parent / "BTRSuper"


class Client:
    def __init__(self, *arguments):
        command = [sys.executable, *(arguments or ("-m", "btrsuper.worker"))]
        self.process = subprocess.Popen(command, cwd=MODULE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.hello = self.read()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def send(self, request):
        print(request if isinstance(request, str) else json.dumps(request), file=self.process.stdin, flush=True)

    def ask(self, request):
        self.send(request)
        steps = []
        while (reply := self.read())["event"] == "progress":
            steps.append(reply["step"])
        return steps, reply

    def close(self):
        self.process.stdin.close()
        code = self.process.wait(10)
        self.process.stdout.close()
        return code


@pytest.fixture(scope="module")
def client():
    running = Client()
    yield running
    assert running.close() == 0


@pytest.fixture
def job(synthetic, tmp_path):
    folder = tmp_path / f"{worker.FOLDER_PREFIX}test"
    folder.mkdir()
    mask = dict.fromkeys(("file", "origin"), str(synthetic / "synthetic_true_mask.nii.gz"))
    return {
        "job": "measure",
        "folder": str(folder),
        "images": {"t1": str(synthetic / "synthetic_t1.nii.gz")},
        "mask": mask,
        "device": "cpu",
    }


def test_a_second_job_reuses_the_registration_and_agrees(client, job):
    assert client.hello["event"] == "started"
    steps, first = client.ask(job)
    assert steps == [Step.READ, Step.ALIGN, Step.REGISTER, Step.MEASURE]
    assert first["result"]["midline"]["direction"] == "leftward"
    assert first["result"]["midline"]["shift_mm"] == pytest.approx(-SHIFT_MM, abs=1)
    with np.load(Path(job["folder"]) / "midlines.npz") as midlines:
        largest = np.abs(midlines["shift_mm"][midlines["measured"]]).max()
    assert largest == pytest.approx(first["result"]["midline"]["maximum"]["shift_mm"], abs=0.06)
    assert client.ask(job) == ([Step.READ, Step.MEASURE], first)


@pytest.mark.parametrize("line", ["not JSON", "[1]", '{"job": "measure"}', '{"job": "dance", "folder": ""}'])
def test_nonsense_is_answered_and_survived(client, line):
    assert client.ask(line)[1]["event"] == "failed"
    assert client.process.poll() is None


def test_bad_input_is_refused_in_the_engines_sentence(client, job):
    _, reply = client.ask(job | {"device": "abacus"})
    assert reply["event"] == "refused" and "abacus" in reply["message"]


def test_closing_stdin_in_mid_job_ends_the_worker_and_removes_the_folder(job, tmp_path):
    (Path(job["folder"]) / "voxels").write_bytes(b"a patient's")
    running = Client()
    running.send(job)
    while running.read()["step"] != Step.REGISTER:
        pass
    running.process.stdin.close()
    assert all(json.loads(line)["event"] == "progress" for line in running.process.stdout)
    assert running.close() == 0
    assert not list(tmp_path.iterdir())


def test_stdout_carries_only_the_protocol_and_other_folders_are_left_alone(tmp_path):
    noisy = (
        "import os, sys, types; from btrsuper import worker;"
        "job = lambda request, progress: (print('Python'), os.write(1, b'C library'), {})[2];"
        "sys.modules['btrsuper.apps.worker.jobs'] = types.SimpleNamespace(JOBS={'noise': job}); worker.main()"
    )
    running = Client("-c", noisy)
    assert running.ask({"job": "noise", "folder": str(tmp_path)}) == ([], {"event": "done"})
    running.close()
    assert tmp_path.exists()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "out of memory"),
        (ModuleNotFoundError("gone", name="torch"), "cannot load torch"),
        (OSError(28, "No space left on device", "/tmp/secret"), "No space left"),
        (KeyError("/tmp/secret"), "failed unexpectedly"),
    ],
)
def test_faults_become_plain_messages_without_paths(monkeypatch, error, words):
    def fail(request, progress):
        raise error

    monkeypatch.setitem(worker_jobs.JOBS, "measure", fail)
    reply = worker.answer({"job": "measure"}, print)
    assert reply["event"] == "failed" and words in reply["message"] and "secret" not in reply["message"]
