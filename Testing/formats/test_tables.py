import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from btrsuper.errors import InputError
from btrsuper.formats.tables import IDS, read_sheet
from btrsuper.outputs.tables import write_csv

SAVED = {
    "clean": b"case,volume_ml,site\n007,1234.5,Z\xc3\xbcrich\n012,3.125,\n",
    "semicolons": "CASE;Volume (mL);Site\r\n007;1.234,5;Zürich\r\n012;3,125;\r\n;;\r\n".encode("cp1252"),
    "title": 'Study of gliomas; 2024\nCase,all\n\ncase,volume_ml,site\n007,"1,234.5",Zürich\n012,3.125\n'.encode(),
    "unicode text": 'case\tvolume ml\tsite\n\'007\t1234.5\t Zürich \n="012"\t3.125\t\n'.encode("utf-16"),
    "totals": "case,volume_ml,site\n007,1234.5,Zürich\n012,3.125,\n\nTotal,1237.625,\nMean:,618.8,\n".encode(),
    "from a chat": "```csv\ncase,volume_ml,site\n007,1234.5,Zürich\n012,3.125,\n```\n".encode(),
    "from a terminal": "case,volume_ml,site\n007,1234.5,\x1b[32mZürich\x1b[0m\n012,3.125,\n".encode(),
    "separator line": "\ufeffsep=;\ncase;volume_ml;site\n007;1 234,5;Zürich\n012;3,125;\n".encode(),
}


def read(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    return read_sheet(tmp_path / "table.csv", IDS)


def assert_clean(sheet):
    assert (sheet.columns["case"], sheet.columns["site"]) == (["007", "012"], ["Zürich", ""])
    assert sheet.numbers("volume_ml") == [1234.5, 3.125]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert_clean(read(tmp_path, SAVED[form]))


def test_a_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    book = Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (["Gliomas"], [], ["Case", "Volume mL", "Site"], [7, 1234.5, "Zürich"], ["012", 3.125]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "table.xlsx")
    assert_clean(read_sheet(tmp_path / "table.xlsx", IDS))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="2 sheets"):
        read_sheet(tmp_path / "table.xlsx", IDS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"case;x\na;1.234\nb;17\n", r"row 2: x is '1.234', which could be 1.234 or 1234"),
        (b'case,x\na,"1,234"\n', "could be"),
        (b"case,x\na,1\nb,12 days\n", "row 3: x is '12 days', not a number"),
        (b"case,x\na,1,5\n", "row 2: there are more cells"),
        (b"case,x,X\na,1,2\n", "two columns named x"),
        (b'case,x\na,"1\nb,2\n', "not valid CSV"),
        (b"case,x\n", "no rows"),
        (b"name,x\na,1\n", "no column `case`"),
    ],
)
def test_doubt_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content).numbers("x")


@given(st.lists(st.decimals(-(10**6), 10**6, places=2), min_size=1, max_size=5), st.booleans(), st.booleans())
def test_numbers_survive_every_notation(tmp_path_factory, numbers, comma, grouped):
    cells = [f"{number:,}" if grouped else str(number) for number in numbers]
    text = "case;x\n" + "".join(f"a;{cell}\n" for cell in cells)
    text = text.translate(str.maketrans(".,", ",.")) if comma else text
    assert read(tmp_path_factory.getbasetemp(), text.encode()).numbers("x") == list(map(float, numbers))


@given(st.text('=+-@;,\t\r\n" a1', max_size=8), st.sampled_from(",;\t"))
def test_no_text_starts_a_formula_whichever_separator_the_spreadsheet_expects(text, separator):
    file = io.StringIO()
    write_csv(file, ["text", "number"], [{"text": text, "number": -1.5}])
    cells = [cell for row in csv.reader(io.StringIO(file.getvalue()), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@")) and cell != "-1.5"]
    assert list(csv.reader(io.StringIO(file.getvalue())))[1][1] == "-1.5"
