import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("BTRSUPER_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def slow_steps_once():
    from remembering import remember_slow_steps

    with pytest.MonkeyPatch.context() as patched:
        remember_slow_steps(patched)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not (DATA / "validation").is_dir():
        pytest.skip(f"needs real studies in {DATA} (or BTRSUPER_DATA)")
    return DATA


@pytest.fixture(scope="session")
def clinical(real_data):
    def study(name):
        if not (real_data / "clinical" / name).is_dir():
            pytest.skip(f"needs the study {name} in {real_data / 'clinical'}")
        return real_data / "clinical" / name

    return study


@pytest.fixture(scope="session")
def real_output(real_data, tmp_path_factory):
    """Runs the main job on a validation case, once, with the model or with the experts' mask."""
    import btrsuper

    folders = {}

    def output(case, given_mask=False):
        if (case, given_mask) not in folders:
            study, out = real_data / "validation" / case, tmp_path_factory.mktemp("real")
            btrsuper.analyze(study, out, mask=study / "seg.nii.gz" if given_mask else None)
            folders[case, given_mask] = out
        return folders[case, given_mask]

    return output


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The release's own code, as a `released_code.Release`."""
    from released_code import unpacked

    return unpacked(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def in_process():
    """A Dask cluster whose one worker is a thread of the test."""
    from distributed import LocalCluster

    local = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A study folder with a ring-enhancing right frontal mass and 7 mm of leftward shift."""
    from btrsuper.simulation.simulator import simulate, write_synthetic_study
    from btrsuper.workflow import demo

    folder = tmp_path_factory.mktemp("synthetic")
    write_synthetic_study(*simulate([demo.MASS], demo.SHIFT_MM), folder)
    return folder


@pytest.fixture(scope="session")
def synthetic_output(synthetic, tmp_path_factory):
    """The output folder for that study's T1 and true mask. Tests that change it copy it first."""
    import btrsuper

    out = tmp_path_factory.mktemp("output")
    btrsuper.analyze(None, out, t1=synthetic / "synthetic_t1.nii.gz", mask=synthetic / "synthetic_true_mask.nii.gz")
    return out
