import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

from btrsuper.apps.worker import exchange, keeping, messages
from btrsuper.apps.worker import jobs as worker_jobs
from btrsuper.apps.worker import server as worker
from btrsuper.apps.worker.messages import (
    REPLIES,
    Done,
    Failed,
    Image,
    Mask,
    Measuring,
    Options,
    Progress,
    SentStudy,
    Started,
)
from btrsuper.errors import Code
from btrsuper.formats.reading import read_image
from btrsuper.schema.terms import Step
from btrsuper.workflow.demo import SHIFT_MM

MODULE = Path(__file__).parent.parent / "BTRSuper"


class Client:
    def __init__(self, *arguments):
        command = [sys.executable, *(arguments or ("-m", "btrsuper.worker"))]
        self.process = subprocess.Popen(
            command, cwd=MODULE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        self.hello = self.read()

    def read(self):
        return REPLIES.validate_json(self.process.stdout.readline())

    def send(self, request):
        print(request if isinstance(request, str) else request.model_dump_json(), file=self.process.stdin, flush=True)

    def ask(self, request):
        self.send(request)
        steps = []
        while isinstance(reply := self.read(), Progress):
            steps.append(reply.step)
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
    """Makes requests to measure the synthetic T1 with its true mask, each in a folder of its own."""
    t1, truth = (read_image(synthetic / f"synthetic_{name}.nii.gz").volume for name in ("t1", "true_mask"))

    def request(image=t1, labels=truth, **options):
        folder = Path(tempfile.mkdtemp(prefix=messages.FOLDER_PREFIX, dir=tmp_path))
        images = {"t1": Image(name="3: T1 Zoë/native", file=exchange.put_volume(image, folder / "t1.npz"))}
        mask = Mask(name="Drawn", file=exchange.put_volume(labels, folder / "mask.npz"))
        options = Options(**{"device": "cpu", **options})
        return Measuring(folder=folder, study=SentStudy(images=images, mask=mask, options=options))

    request.t1, request.truth = t1, truth
    return request


def test_a_job_is_answered_with_the_result_and_its_midlines(client, job):
    assert isinstance(client.hello, Started)
    steps, reply = client.ask(request := job())
    midline = reply.result.midline
    assert steps == [Step.READ, Step.ALIGN, Step.REGISTER, Step.MEASURE]
    assert midline.direction == "leftward" and midline.shift_mm == pytest.approx(-SHIFT_MM, abs=1)
    with np.load(request.folder / exchange.MIDLINES) as midlines:
        largest = np.abs(midlines["shift_mm"][midlines["measured"]]).max()
    assert largest == pytest.approx(midline.maximum.shift_mm, abs=0.06)


@pytest.mark.slow
def test_the_head_is_kept_only_for_the_very_same_scans(client, job):
    changed, placed = job.t1.array.copy(), np.eye(4)
    changed[90, 100, 80] += 1
    placed[0, 3] = 0.01
    first = client.ask(job())[1]
    assert client.ask(job()) == ([Step.READ, Step.REGISTER, Step.MEASURE], first)
    for image in (job.t1.with_array(changed), job.t1.with_array(changed).moved(placed)):
        assert Step.ALIGN in client.ask(job(image))[0]


def test_an_idle_worker_forgets_the_study(monkeypatch, job):
    worker.answer(messages.Segmenting(**job().model_dump(exclude={"job", "earlier"})), lambda step: None)
    (examination,) = map(weakref.ref, keeping._kept.values())
    monkeypatch.setattr(worker, "IDLE_S", 0)
    monkeypatch.setattr(worker, "KEEPING_S", 0)
    waiting = SimpleQueue()
    threading.Timer(0.2, waiting.put, [None]).start()
    worker._next(waiting)
    assert examination() is None


@pytest.mark.parametrize("line", ["not JSON", "[1]", '{"job": "measure"}', '{"job": "dance", "folder": ""}'])
def test_nonsense_is_answered_and_survived(client, line):
    assert isinstance(client.ask(line)[1], Failed)
    assert client.process.poll() is None


def test_a_refusal_carries_its_code_and_names_the_node(client, job):
    error = client.ask(job(labels=job.truth.with_array(7 * job.truth.array.clip(max=1))))[1].error
    assert error.code is Code.UNCLEAR_LABELS and error.cause.startswith("“Drawn” has label 7")
    error = client.ask(job(image=job.t1.with_array(job.t1.array[..., :2])))[1].error
    assert error.code is Code.BAD_INPUT and str(error).startswith(f"{Path('“3: T1 Zoë/native”')} has fewer")
    assert "abacus" in str(client.ask(job(device="abacus"))[1].error)


def test_reading_the_messages_needs_no_torch():
    program = "import sys, btrsuper.apps.worker.server, btrsuper.apps.worker.exchange; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=MODULE).returncode == 0


def test_closing_stdin_in_mid_job_ends_the_worker_and_removes_the_folder(job, tmp_path):
    running = Client()
    running.send(job())
    while running.read().step != Step.REGISTER:
        pass
    running.process.stdin.close()
    assert all(isinstance(REPLIES.validate_json(line), Progress) for line in running.process.stdout)
    assert running.close() == 0
    assert not list(tmp_path.iterdir())


def test_stdout_carries_only_the_protocol_and_other_folders_are_left_alone(tmp_path):
    noisy = (
        "import os, sys, types; from btrsuper import worker; from btrsuper.apps.worker import messages;"
        "job = lambda request, progress: (print('Python'), os.write(1, b'C library'), messages.Done())[2];"
        "sys.modules['btrsuper.apps.worker.jobs'] = types.SimpleNamespace(JOBS={messages.Simulating: job});"
        "worker.main()"
    )
    running = Client("-c", noisy)
    assert running.ask(messages.Simulating(folder=tmp_path)) == ([], Done())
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

    monkeypatch.setitem(worker_jobs.JOBS, messages.Simulating, fail)
    reply = worker.answer(messages.Simulating(folder=Path()), print)
    assert words in reply.message and "secret" not in reply.message
