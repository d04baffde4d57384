"""The button that has a language model word the Findings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import slicer
from btrsuper.errors import InputError
from btrsuper.language.llm.client import RemoteServerError, Server
from btrsuper.language.llm.drafting import Draft
from BTRSuperLib.Logic import BTRSuperLogic
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Setup import Settings
from BTRSuperLib.Worker.Errors import REMEDIES

NO_SERVER = "No LLM server is set, so the Findings are unchanged. Name a server and a model under Settings."
TYPED = "If the model's draft passes the check, it replaces the Findings as they now stand."


class Rewording:
    """`start` runs one of the logic's jobs under the panel's progress bar and Cancel button."""

    def __init__(
        self,
        logic: BTRSuperLogic,
        start: Callable[[Callable[..., Any], Callable[[Any], None]], None],
        message: Widgets.Banner,
        openSettings: Callable[[], None],
    ) -> None:
        self._logic, self._start, self._message, self._openSettings = logic, start, message, openSettings
        self._case: Case | None = None
        tip = "A language model words the Findings. Its draft is used only if the measurements support all of it."
        self.button = Widgets.button("Word with the LLM", tip, self._reword)

    def show(self, case: Case | None, busy: bool) -> None:
        self._case = case
        self.button.enabled = bool(case and case.result and not case.outOfDate) and not busy

    def _reword(self) -> None:
        case = self._case
        assert case
        try:
            server = self._server()
        except InputError as error:
            self._message.show(str(error.with_remedies(REMEDIES)), "error")
            return
        if server and (not case.rewritten or Widgets.confirm(self.button, TYPED, "Replace them")):
            job = partial(self._logic.reword, case, server, Settings.get("llmExamples"), Settings.get("llmPrompt"))
            self._start(job, partial(self._arrived, case))

    def _server(self) -> Server | None:
        """The choice to use another computer is made anew each time, and is never stored."""
        url, model = Settings.get("llmUrl"), Settings.get("llmModel")
        if not url:
            self._message.show(NO_SERVER, "note")
            slicer.util.showStatusMessage(NO_SERVER, 10000)  # the way to the settings can scroll the panel's own away
            self._openSettings()
            return None
        try:
            return Server(url, model)
        except RemoteServerError:
            question = (
                f"{model} at {url} does not run on this computer. It would be sent this study's measurements and "
                "sentences from your example reports, without names, dates or images."
            )
            return (
                Server(url, model, allow_remote=True) if Widgets.confirm(self.button, question, "Send them") else None
            )

    def _arrived(self, case: Case, draft: Draft) -> None:
        notice = draft.notice if case is self._case else f"{case.name}: {draft.notice}"
        self._message.show(notice, "note" if draft.source == "llm" else "warning")
