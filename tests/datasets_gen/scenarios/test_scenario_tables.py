import datetime
import zipfile

import openpyxl
import pytest

from handover_audit.datasets_gen.scenario import Value
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.inputs.tables import read_table

CLEAN = "value,group,aliases\nwarfarin,A1,Coumadin|Jantoven\n007,A1,\n1.10,B2,\nno,,\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def load(tmp_path, text):
    path = tmp_path / "list.csv"
    path.write_text(text, encoding="utf-8")
    return load_scenario(str(path))


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def load_book(tmp_path, book):
    book.save(tmp_path / "list.xlsx")
    return load_scenario(str(tmp_path / "list.xlsx"))


def names(scenario):
    return list(scenario.aliases)


def test_a_list_of_values_is_a_whole_scenario(tmp_path):
    scenario = load(tmp_path, CLEAN)
    assert scenario.own
    assert scenario.most_facts > 2_000
    assert scenario.attributes[0].values == (
        Value(name="warfarin", group="A1", aliases=("Coumadin", "Jantoven")),
        Value(name="007", group="A1"),
        Value(name="1.10", group="B2"),
        Value(name="no"),
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Values\n"Ward 4, May; draft"\n\n' + CLEAN,
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("value,group,aliases", " VALUES ,Group:,Alias"),
        CLEAN.replace(",", " , ").replace("warfarin", '"warfarin"'),
        CLEAN.replace("warfarin", "\u00a0war\u200bfarin\u200e"),
        CLEAN.replace("007,A1,", '="007",a1,n/a'),
        CLEAN.replace("Coumadin|Jantoven", '"Coumadin, Jantoven, WARFARIN"'),
        CLEAN.replace("Coumadin|Jantoven", "Coumadin / Jantoven"),
        CLEAN.replace("007,A1,", "007,A1,none").replace("no,,", "no,None,(None)"),
        CLEAN.replace("Jantoven", "Jantoven|NONE").replace("B2,", "B2,\u2014"),
        CLEAN.replace("1.10", "value,group,aliases\n# checked in May\n1.10"),
        CLEAN.replace("\n", ",notes\n"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_files_as_people_save_them_read_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


def test_commas_inside_values_and_aliases_are_kept(tmp_path):
    assert names(load(tmp_path, "value\n2,5 mg\n5 mg\n25 mg\n")) == ["2,5 mg", "5 mg", "25 mg"]
    text = "value;aliases\n1 g;1,000 mg\n4 Oak Street, Leeds;4 Oak St, Leeds\n5 mg\n"
    assert list(load(tmp_path, text).aliases.values()) == [("1,000 mg",), ("4 Oak St, Leeds",), ()]


def test_values_may_nest_and_be_in_any_script(tmp_path):
    values = ["insulin", "insulin glargine", "胰岛素", "варфарин", "وارفارين", "#1234"]
    assert names(load(tmp_path, "\n".join(["value", *values]))) == values


def test_an_attribute_column_splits_the_list(tmp_path):
    text = "attribute,value\nDose,1 mg\nroute,oral\ndose,2 mg\nDOSE,3 mg\nroute,nasal\nroute,IV\n"
    attributes = load(tmp_path, text).attributes
    assert [(a.name, len(a.values)) for a in attributes] == [("Dose", 3), ("route", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drug,class\nx,y\n", "line 1: expected a header row naming value, found 'drug', 'class'"),
        ("value,aliasses\nx,y\n", "line 1: unknown column 'aliasses'"),
        ("value,Value\nx,y\n", "line 1: two columns"),
        ("value\n", "line 1: there are no values"),
        ("value\nx\n", "line 2: 'item' needs at least 2 values"),
        (CLEAN + "WARFARIN,,\n", "line 6: the value 'WARFARIN' is also on line 2"),
        (CLEAN + "heparin,,coumadin\n", "line 6: 'coumadin' names both .* line 2"),
        (CLEAN + "5 mg\n5mg\n", "line 7: '5mg' names both .* line 6"),
        (CLEAN + ",B2,\n", "line 6: `value` is blank"),
        (CLEAN + "x,B2,y,z\n", "line 6: this row has more cells"),
        (CLEAN + '"x,B2,\ny,B2,\n', "line 6: a quotation mark"),
        (CLEAN + "cafÃ©,,\n", "line 6: .*damaged"),
        (CLEAN + "Total: 4,,\n", "line 6: this looks like a total"),
        (CLEAN + "x\n" * 20_000, "line 20001: past the limit of 20,000 rows"),
        (CLEAN + "x" * 201, "line 6: .*limit of 200"),
        ("value\n" + "".join(f"v{n}\n" for n in range(5_001)), "line 5002: .*limit of 5,000"),
    ],
    ids=lambda parameter: parameter[-30:],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"list\.csv, {message}"):
        load(tmp_path, text)


def test_a_workbook_reads_like_its_csv(tmp_path):
    book = workbook([["Ward list"], [], *([None, *row] for row in ROWS)])
    book.active.merge_cells("C4:C5")
    book.active["F4"] = datetime.date(2024, 1, 2)
    book.create_sheet("Notes", 0).append(["Read me"])
    assert load_book(tmp_path, book) == load(tmp_path, CLEAN)


def test_numbers_read_as_displayed(tmp_path):
    cases = [
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (0.1 + 0.2, "General", "0.3"),
        (1200, "General", "1200"),
        (2.25, '0.0" mg"', "2.3 mg"),
        (4.5, "0.0#\\ \\m\\l", "4.5 ml"),
        (0.05, "0%", "5%"),
        (12345, "#,##0", "12,345"),
        (9.9, '"$"#,##0.00_);\\("$"#,##0.00\\)', "$9.90"),
        (-3, "@", "-3"),
        (datetime.date(2024, 1, 2), "yyyy-mm-dd", "2024-01-02"),
    ]
    book = workbook([["value"], *([value] for value, _, _ in cases)])
    for line, (_, number_format, _) in enumerate(cases, 2):
        book.active.cell(line, 1).number_format = number_format
    assert names(load_book(tmp_path, book)) == [shown for _, _, shown in cases]


@pytest.mark.parametrize(
    ("value", "number_format", "message"),
    [
        (datetime.date(2024, 1, 2), "d-mmm", "A3 is formatted as 'd-mmm'"),
        (0.5, "# ?/?", "A3 is formatted as"),
        ("#N/A", "General", "A3 shows the error"),
        ("=B1", "General", "the formula in A3 has no saved result"),
    ],
)
def test_a_cell_of_unknown_text_is_refused(tmp_path, value, number_format, message):
    book = workbook(ROWS)
    book.active["A3"] = value
    book.active["A3"].number_format = number_format
    with pytest.raises(InputError, match=f"line 3: {message}"):
        load_book(tmp_path, book)


def test_two_tables_are_refused_until_one_is_hidden(tmp_path):
    book = workbook(ROWS)
    old = book.copy_worksheet(book.active)
    with pytest.raises(InputError, match="both hold a table"):
        load_book(tmp_path, book)
    old.sheet_state = "hidden"
    assert len(names(load_book(tmp_path, book))) == 4


def test_workbook_limits(tmp_path):
    book = workbook(ROWS)
    book.active["A1000000"] = "far"
    with pytest.raises(InputError, match="limit of 20,000 rows"):
        load_book(tmp_path, book)
    path = tmp_path / "list.xlsx"
    for size, message in ((5_000_000, "unpacks to more"), (5, "not a readable xlsx")):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/sharedStrings.xml", " " * size)
        with pytest.raises(InputError, match=message):
            load_scenario(str(path))


def test_one_wanted_column_is_not_taken_for_a_misspelling_of_another(tmp_path):
    file = tmp_path / "words.csv"
    file.write_text("target,rhyme_1\ncat,hat\n")
    (row,) = read_table(str(file), ["target"], ["rhyme_1", "rhyme_2"])
    assert row.cells["rhyme_1"] == "hat"
