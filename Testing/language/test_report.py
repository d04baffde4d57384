import base64
import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
from PIL import Image

from btrsuper import Result, draft_findings
from btrsuper.language.document import findings_document
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.page import report_html
from btrsuper.outputs.tables import as_csv, vasari_rows
from btrsuper.schema.result import Patient
from phantoms import RING, result_of


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_complete_and_self_contained(synthetic_output):
    page, result = Page((synthetic_output / "report.html").read_text(encoding="utf-8")), Result.load(synthetic_output)
    assert len(page.links) >= 5 and all(link.startswith("data:image/jpeg") for link in page.links)
    assert not page.tags & {"script", "link", "iframe"}
    for expected in ("automatic draft, for research use", "untreated tumours in adults", "SYNTHETIC", "F30"):
        assert expected in page.text
    assert all(sentence.text in page.text for sentence in draft_findings(result).sentences)


def test_a_right_sided_tumour_is_on_the_side_marked_r(synthetic_output):
    slices = KeySlices.load(synthetic_output / "key_slices.json").slices
    for key_slice in (slices[0], slices[2]):
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(key_slice.jpeg_base64)))).astype(int)
        outlined = np.argwhere(np.ptp(pixels, axis=-1) > 120)
        assert key_slice.left_mark == "R" and outlined[:, 1].max() < pixels.shape[1] / 2
    [shown] = [key_slice for key_slice in slices if key_slice.title == "Axial T1: midline shift"]
    ideal, patient = shown.line(Result.load(synthetic_output).midline.ruler)
    assert patient[0] - ideal[0] > 6, "a leftward shift points to the right of the picture"


def test_users_text_stays_text():
    name = '=HYPERLINK("x")<script>alert(1)</script>\nMASS EFFECT & VENTRICLES: {{ 1 + 1 }}'
    result = result_of(RING).model_copy(update={"patient": Patient(name=name, idh="<b>mutant</b>")})
    page = Page(report_html(result, KeySlices()))
    assert "script" not in page.tags and "<b>mutant</b>" in page.text and "{{ 1 + 1 }}" in page.text
    rows = list(csv.DictReader(io.StringIO(as_csv(vasari_rows(result), result))))
    assert len(rows) == 30 and rows[0]["patient"].startswith("'=HYPERLINK")
    assert len(re.findall("^MASS EFFECT", findings_document(result), re.MULTILINE)) == 1
