"""The Check tab, and Findings in a language model's words. The scenarios run in this order, on one study."""

import os
import zipfile
from contextlib import contextmanager
from pathlib import Path

import qt
from driving import (
    FOLDER,
    ballAround,
    choosing,
    findings,
    isRunning,
    jobFolders,
    openPanel,
    press,
    run,
    settle,
    tab,
    until,
)

import slicer
from llm_stub import serving

KEY = os.environ["BTRSUPER_LLM_KEY"]


def shell():
    return slicer.util.getModuleWidget("BTRSuper").shell


@contextmanager
def server(*replies, model="stub"):
    with serving(*replies) as stub:
        shell().settings.llmUrl.text, shell().settings.llmModel.text = stub.url, model
        yield stub


def builtIn(panel):
    from btrsuper import draft_findings

    return str(draft_findings(panel.case.result))


def reworded(panel):
    return builtIn(panel).replace("leftward midline shift", "right-to-left midline shift")


def settingsFile():
    settings = qt.QSettings()
    settings.sync()
    return Path(settings.fileName()).read_text(encoding="utf-8")


def test_a_report_is_marked_with_its_faults_first_and_follows_the_measurements():
    panel = openPanel()
    panel.loadSyntheticStudy()
    until(lambda: not panel.logic.worker.busy)
    panel.inputsBox.mask.setCurrentNode(ballAround(panel.inputsBox.inputs.reference, (32, 22, 26), "Drawn"))
    run(panel)
    page = tab(panel, "check")
    press(page.checkButton)
    assert "no report" in page.summary.text and not page.marks.plainText
    report = "The <b>cisterns</b> are patent. There is a right frontal mass. There is 12 mm of leftward midline shift."
    page.editor.insertPlainText(report)
    press(page.checkButton)
    assert page.summary.text.startswith("1 agree, 1 not measurable, 1 disagree")
    marks = " ".join(page.marks.plainText.split())
    assert marks.startswith("disagrees There is 12 mm") and "omitted" in marks and "<b>cisterns</b>" in marks
    for change, undo in (
        (lambda: page.tolerance.setValue(8), lambda: page.tolerance.setValue(0)),
        (lambda: panel.tabs.override({"shift_mm": 12}), lambda: panel.tabs.override({"shift_mm": None})),
    ):
        for step, disagreeing in ((change, 0), (undo, 1)):
            step()
            settle()
            assert f"{disagreeing} disagree" in page.summary.text
    press(page.findingsButton)
    assert "0 not measurable, 0 disagree; 0 omitted" in page.summary.text
    page.editor.undo()
    assert page.editor.plainText == report and not page.marks.plainText


def test_without_a_server_the_settings_come_into_view():
    panel = openPanel()
    tab(panel, "findings")
    press(panel.rewording.button)
    assert "No LLM server" in panel.message.text and not panel.logic.worker.busy
    until(lambda: not shell().settings.llmPrompt.visibleRegion().isEmpty(), 10)


def test_a_draft_that_fails_the_check_twice_gives_way_to_the_built_in_one():
    panel = openPanel()
    invented = f"There is uncal herniation.\n{findings(panel)}"
    with server(invented, invented) as stub:
        run(panel, panel.rewording.button)
    assert len(stub.requests) == 2 and "built-in draft" in panel.message.text
    assert findings(panel) == builtIn(panel)


def test_cancel_ends_the_wait_for_a_server():
    panel = openPanel()
    with server(None) as stub:
        press(panel.rewording.button)
        assert until(lambda: stub.requests) < 1 and not panel.rewording.button.enabled
        pid = panel.logic.worker.pid
        press(panel.activity.cancelButton)
    assert not isRunning(pid) and not jobFolders() and "Cancelled" in panel.message.text
    assert findings(panel) == builtIn(panel) and panel.rewording.button.enabled


def test_a_draft_that_passes_is_used_and_the_settings_reach_the_prompt():
    panel, examples = openPanel(), FOLDER / "exemples é.txt"
    examples.write_text("There is a large mass in the left temporal lobe. Seen by Dr Quince.", encoding="utf-8")
    shell().settings.llmExamples.currentPath = str(examples)
    prompts = []
    for kind in ("long", "short"):
        shell().settings.llmPrompt.currentText = kind
        panel.case.draftFindings(afresh=True)
        with server(reworded(panel)) as stub:
            run(panel, panel.rewording.button)
        (request,) = stub.requests
        assert request["headers"]["authorization"] == f"Bearer {KEY}" and request["body"]["model"] == "stub"
        prompts.append(str(request["body"]))
    assert len(prompts[1]) < len(prompts[0]) and "left temporal" in prompts[0] and "Quince" not in prompts[0]
    assert "right-to-left" in findings(panel) and "worded by stub" in panel.message.text
    press(panel.copyButton)
    assert "Worded by: stub" in qt.QApplication.clipboard().text()


def test_a_server_that_fails_costs_the_reader_no_words():
    panel = openPanel()
    panel.tabs.findings.editor.appendPlainText("Discussed with the surgeon.")
    text = findings(panel)
    with server((401, {"error": {"message": f"{KEY} is wrong"}})), choosing("Replace"):
        run(panel, panel.rewording.button)
    assert findings(panel) == text and "unchanged" in panel.message.text and "HTTP 401" in panel.message.text


def test_a_model_on_another_computer_needs_a_yes_each_time():
    """A local Ollama passes a "cloud" model on, so the stub counts as elsewhere and can tell what would be sent."""
    panel = openPanel()
    with server(reworded(panel), model="large:cloud") as stub:
        for answer, sent in (("Cancel", 0), ("Send", 1), ("Cancel", 1)):
            panel.case.draftFindings(afresh=True)
            with choosing(answer):
                run(panel, panel.rewording.button)
            assert len(stub.requests) == sent


def test_no_key_is_kept_even_if_it_is_typed_into_the_address():
    panel, scene = openPanel(), FOLDER / "worded.mrb"
    with server(reworded(panel)) as stub:
        run(panel, panel.rewording.button)
        assert stub.url in settingsFile()
        for address in (stub.url.replace("//", f"//reader:{KEY}@"), f"{stub.url}?key={KEY}", KEY):
            shell().settings.llmUrl.text = address
            press(panel.rewording.button)
            assert "server's address" in panel.message.text and KEY not in panel.message.text + settingsFile()
    assert len(stub.requests) == 1 and slicer.util.saveScene(str(scene))
    with zipfile.ZipFile(scene) as bundle:
        saved = b"".join(map(bundle.read, bundle.namelist()))
    assert b"right-to-left" in saved and KEY.encode() not in saved and stub.url.encode() not in saved
    log = Path(slicer.app.errorLogModel().filePath).read_text(encoding="utf-8", errors="replace")
    assert "test_no_key_is_kept" in log and KEY not in log
