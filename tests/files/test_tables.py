import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3n import V3NError
from v3n.files.tables import read_table

CLEAN = "run,melt rate,tau\n1,0.5,1200\n2,1.25,3000\n3,-2e-3,4500.5\n"
EXPECTED = {"run": [1, 2, 3], "melt rate": [0.5, 1.25, -0.002], "tau": [1200, 3000, 4500.5]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(tmp_path / "table.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("4500", "4.500").replace("1200", "1.200"),
        EUROPEAN.replace(";", "\t"),
        "sep=;\n" + EUROPEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        "Design of March 2026, version 2\n\n" + CLEAN,
        "Ice sheet design;;\n" + EUROPEAN,
        "# made by a script\n" + CLEAN + "# the end\n",
        "# " + CLEAN,
        CLEAN.replace("tau\n", "tau\n-,m/yr,yr\n"),
        CLEAN.replace("run", ""),
        CLEAN.replace("run,", ""),
        CLEAN.replace(",", "   ").replace("melt rate", '"melt rate"'),
        CLEAN.replace("1200", '"1,200"').replace("-2e-3", "\N{MINUS SIGN}2D-3"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text).to_dict("list") == EXPECTED


def test_one_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "melt\n0,5\n1,25\n").to_dict("list") == {"melt": [0.5, 1.25]}


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "design.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", header=False, index=False)
        pd.DataFrame(["My design"]).to_excel(book, sheet_name="runs", header=False, index=False)
        pd.DataFrame(EXPECTED).to_excel(
            book, sheet_name="runs", startrow=2, startcol=1, index=False
        )
    assert read_table(tmp_path / "design.xlsx").to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"1,234",5\n', "line 2: 1,234 could be a decimal"),
        ("a;b\n1.234;5\n", "line 2: 1.234 could be a decimal"),
        ("a,b\n0,5,1,5\n", "line 2: .* column with no name"),
        ("a,b\n0,5,1\n1,5,2\n", "line 2: .* column with no name"),
        ("a,b,c\nm,s,K\n1,2,3\n", "lines 1, 2 could each be the header"),
        ("a,a\n1,2\n", "more than one column named a"),
        ("a,b\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(V3NError, match=message):
        read(tmp_path, text)


@given(
    st.lists(
        st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=5
    ),
    st.sampled_from([(",", "."), ("\t", "."), (";", ",")]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, numbers, dialect):
    text = pd.DataFrame(numbers, columns=list("abc")).to_csv(
        sep=dialect[0], decimal=dialect[1], index=False
    )
    np.testing.assert_array_equal(read(tmp_path_factory.mktemp("table"), text), numbers)


def test_a_spreadsheet_error_in_the_first_column_is_no_comment(tmp_path):
    table = read(tmp_path, "a,b\n#DIV/0!,1\n#N/A,2\n# 5,5\n3,3\n")
    assert table["b"].tolist() == [1, 2, 3] and table["a"].iloc[0] == "#DIV/0!"
