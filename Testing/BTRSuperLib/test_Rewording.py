import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

from btrsuper import Server
from btrsuper.errors import InputError
from BTRSuperLib.Scene import Geometry
from BTRSuperLib.Worker.Errors import Cancelled
from llm_stub import serving


def test_a_worded_draft_is_guarded_like_typed_text(logic, phantom):
    images, truth = phantom
    volumes = {"t1": images["t1"], "mask": truth}
    case = logic.analyze(**{key: Geometry.addVolume(logic.scene, one, f"Anna {key}") for key, one in volumes.items()})
    builtIn = case.text
    reworded = builtIn.replace("leftward midline shift", "right-to-left midline shift")
    assert reworded != builtIn

    with serving((500, {}), reworded, (500, {}), reworded, reworded) as stub:
        server = Server(stub.url, "stub")
        assert logic.reword(case, server).source == "built-in" and case.text == builtIn
        assert logic.reword(case, server).source == "llm" and "right-to-left" in case.reportText()
        assert logic.reword(case, server).notice == "The Findings are unchanged: the LLM server answered HTTP 500."
        assert "right-to-left" in case.text

        errors = []
        logic.reword(case, server, onDone=lambda value, error: errors.append(error))
        case.text += " Typed meanwhile."
        logic.worker.wait()
        assert isinstance(errors[0], Cancelled) and case.text.endswith("Typed meanwhile.")

        logic.reword(case, server)
    assert "Anna" not in str(stub.requests)
    case.override({"shift_mm": 12, "direction": "rightward"})
    with pytest.raises(InputError, match="measurement has changed"):
        case.reportText()
