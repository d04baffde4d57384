import pytest
import torch

import btrsuper
from btrsuper import InputError, devices
from btrsuper.devices import CPU, choose_device, with_cpu_fallback


@pytest.fixture
def card(monkeypatch):
    """Sets up one made-up card, whose results are `spoil` of the CPU's in bfloat16."""

    def install(spoil):
        def trial(device, dtype):
            return real(CPU, dtype) if device == CPU else [spoil(result) for result in real(CPU, torch.bfloat16)]

        monkeypatch.setattr(devices, "_trial", trial)

    def forget():
        devices._fault_of.cache_clear()
        devices._passes.cache_clear()

    real = devices._trial
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    forget()
    yield install
    forget()


def no_kernel(_):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with...")


def test_a_card_that_only_rounds_is_taken(card):
    card(lambda result: result)
    assert choose_device() == torch.device("cuda:0") and choose_device("cuda") == torch.device("cuda")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda result: result.flip(-1), "otherwise than the CPU"),
        (lambda result: result * torch.nan, "otherwise than the CPU"),
        (no_kernel, "no kernel image"),
    ],
)
def test_a_card_that_fails_its_trial_is_passed_over_with_one_notice(card, caplog, spoil, cause):
    card(spoil)
    assert choose_device() == choose_device() == CPU
    [notice] = caplog.messages
    assert cause in notice and "\n" not in notice
    with pytest.raises(InputError, match=cause):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("gpu", "error"),
    [
        ("cuda", torch.cuda.OutOfMemoryError("CUDA out of memory.")),
        ("cuda", RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR")),
        ("mps", TypeError("Cannot convert a MPS Tensor to float64")),
    ],
)
def test_a_card_that_fails_in_a_step_hands_over_to_the_cpu(gpu, error, caplog):
    def step(device):
        if device != CPU:
            raise error
        return device

    assert with_cpu_fallback(step, torch.device(gpu)) == CPU and "using the CPU" in caplog.text


def test_a_fault_that_is_not_the_cards_is_not_hidden():
    def step(device):
        raise RuntimeError(f"a bug on {device}")

    with pytest.raises(RuntimeError, match="a bug on cpu"):
        with_cpu_fallback(step, torch.device("cuda"))


def test_an_absent_device_is_refused():
    with pytest.raises(InputError, match="not available"):
        choose_device("cuda:99")


@pytest.mark.skipif(choose_device() == CPU, reason="needs a CUDA or MPS device")
def test_a_gpu_agrees_with_the_cpu(synthetic):
    gpu, cpu = btrsuper.analyze(synthetic), btrsuper.analyze(synthetic, device="cpu")
    assert gpu.volumes_ml.whole == pytest.approx(cpu.volumes_ml.whole, rel=0.02)
    assert gpu.midline.shift_mm == pytest.approx(cpu.midline.shift_mm, abs=0.3)
