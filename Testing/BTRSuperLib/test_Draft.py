import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper.findings.phrases import Sentence
from btrsuper.language.drafting import Findings
from BTRSuperLib.Scene.Draft import Draft


def findings(shift=7, haemorrhage=False, mass=True):
    brain = [Sentence("There is a 3.1 cm mass.", ("size",))] * mass + [Sentence("It enhances.", ("rim",))]
    brain += [Sentence("There is haemorrhage.", ("F16",))] * haemorrhage
    effect = [Sentence(f"There is {shift} mm of shift.", ("shift",))] * bool(shift) + [Sentence("No more.", ("end",))]
    closing = Sentence("Not assessed: herniation" + ", haemorrhage" * (not haemorrhage) + ".", ("rest",))
    return Findings({"BRAIN": brain, "MASS EFFECT": effect}, closing)


DRAFT = Draft.of(findings())
REWRITTEN = DRAFT.text.replace("7 mm of shift.", "7 mm of shift, with herniation.")


def test_sentences_follow_around_the_readers_own():
    def typed(text):
        return "History: fits\n" + text.replace("It enhances.", "It enhances. Compare 2019.") + "\nDr Ñ 🙂"

    after = findings(shift=9, mass=False)
    draft, text = DRAFT.follow(typed(DRAFT.text), after)
    assert (text, draft.conflicts) == (typed(str(after)), [])


def test_a_new_sentence_goes_into_its_section():
    _, text = DRAFT.follow(DRAFT.text + " Signed.", findings(haemorrhage=True))
    assert text == f"{findings(haemorrhage=True)} Signed."


def test_a_rewritten_sentence_is_kept_and_flagged_only_while_its_measurement_differs():
    draft, text = DRAFT.follow(REWRITTEN, findings(haemorrhage=True))
    assert not draft.conflicts
    for shift in (9, 0, 11):
        draft, text = draft.follow(text, findings(shift))
        (conflict,) = draft.conflicts
        assert text == REWRITTEN
        assert (conflict.now and conflict.now.text) == (f"There is {shift} mm of shift." if shift else None)
    assert draft.follow(text, findings(7)) == (DRAFT, REWRITTEN)


@pytest.mark.parametrize("insert", [True, False])
def test_settling_a_conflict_keeps_the_readers_words(insert):
    draft, text = DRAFT.follow(REWRITTEN, findings(9))
    draft, text = draft.settled(text, insert)
    assert not draft.conflicts and "with herniation." in text and ("There is 9 mm of shift." in text) == insert


def test_a_deleted_sentence_stays_deleted():
    _, text = DRAFT.follow(DRAFT.text.replace("It enhances.", ""), findings(9))
    assert "enhances" not in text and "9 mm" in text


@pytest.mark.parametrize(
    "typed", ["In 2019: There is 7 mm of shift.", "There is 7 mm of shift. There is 7 mm of shift."]
)
def test_a_quoted_or_copied_sentence_is_the_readers(typed):
    before = DRAFT.text.replace("There is 7 mm of shift.", typed)
    draft, text = DRAFT.follow(before, findings(9))
    assert text == before and len(draft.conflicts) == 1


def test_the_sentence_at_a_position():
    assert DRAFT.sentenceAt(REWRITTEN, REWRITTEN.index("3.1")).sources == ("size",)
    assert DRAFT.sentenceAt(REWRITTEN, REWRITTEN.index("with herniation")) is None


@given(
    st.lists(st.tuples(st.integers(0, 200), st.sampled_from([0, 7, 9]), st.booleans(), st.booleans()), max_size=6),
)
def test_nothing_typed_anywhere_is_ever_lost(steps):
    draft, text, words = DRAFT, DRAFT.text, []
    for index, (position, *state) in enumerate(steps):
        words.append(chr(0x3B1 + index))
        draft, text = draft.follow(text[:position] + words[-1] + text[position:], findings(*state))
        assert all(text.count(word) == 1 for word in words)
