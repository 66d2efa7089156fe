"""Where the table is: its header, its titles, its totals and its notes."""

import io
import random

import openpyxl
import pytest

from tests.support.ingesting import columns, read
from tests.support.refusals import refused


def lines(make, count=30):
    return "".join(f"{make(n)}\n" for n in range(count))


def as_sheet(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append([cell or None for cell in line.split(",")])
    book.save(file)
    return file.getvalue()


each_format = pytest.mark.parametrize("saved", [str, as_sheet], ids=["csv", "xlsx"])
COLOURS, SIZES = ["red", "green", "blue"], ["small", "large"]

HEADERLESS = {
    "fractions": lambda n: f"{3.6216 + n},{8.6661 - n},-2.80{n}3,{n % 2}",
    "integers": lambda n: f"{6 + n % 5},{148 - n * 3},{72 + n * 7 % 13},{n % 2}",
    "words": lambda n: f"{COLOURS[n % 3]},{SIZES[n % 2]},{'yes' if n % 5 else 'no'}",
    "a label once": lambda n: f"{5.1 + n},{3.5 - n},{'rare' if not n else 'usual'}",
    "names and numbers": lambda n: f"w{'abcde'[n % 5]}{'uvwxyz'[n % 6]},{n * 7 % 11}",
    "messages": lambda n: f"{SIZES[n % 2]},see you at {n} by the old gate",
    "gaps": lambda n: f"?,{n % 7},NA,{n}.5" if not n else f"1,{n % 7},2,{n}.5",
    "counting up": lambda n: f"{n},{n + 1},{n + 2}",
    "years": lambda n: f"{1950 + n},{1990 + n},{n}.5",
    "dates": lambda n: f"2024-01-{n + 1:02},{n * 3 % 7}",
    "one column": lambda n: f"{n * 1.5 + 0.25}",
}


@each_format
@pytest.mark.parametrize("kind", HEADERLESS)
def test_a_first_line_like_the_others_is_data(kind, saved):
    profile, _ = read(saved(lines(HEADERLESS[kind])))
    assert (profile.rows, profile.options.header) == (30, False)
    assert profile.warnings[0].code == "no_header"


HEADERS = {
    "colour,size": lambda n: f"{COLOURS[n % 3]},{SIZES[n % 2]}",
    "text,spam": lambda n: f"Call me at {n} or later,{'spam' if n % 3 else 'ham'}",
    "Town,2001,2002": lambda n: f"T{n},{1500 + n * 37 % 900},{2900 - n * 53 % 900}",
    "Town,2020": lambda n: f"T{n},{n}.5",
    "0,1,2": lambda n: f"{n % 4}.5,{n % 3}.5,{n}",
    "id,400.5,401.5,402.5": lambda n: f"{n},0.{n}1,0.{n}7,0.{n}3",
    "Place,1/22/20,1/23/20,1/24/20": lambda n: f"P{n},{n},{n % 3},{n % 7}",
    "id,1,5,10": lambda n: f"{n},{n % 3},{n % 7},{n % 11}",
    "A,B,C": lambda n: f"{'ABC'[n % 3]},{'AB'[n % 2]},{'CD'[n % 2]}",
    "#,a,note": lambda n: f"{n},{n % 3},{'x' * (n == 5)}",
    "true,false": lambda n: f"{n},{n % 3}",
    "x1,x2,y": lambda n: f"{n},{n % 3},y{n % 2}",
    "y,n": lambda n: f"{'yn'[n % 2]},{n}",
}


@each_format
@pytest.mark.parametrize("header", HEADERS)
def test_a_first_line_unlike_the_others_is_the_header(header, saved):
    profile, found = read(saved(f"{header}\n{lines(HEADERS[header])}"))
    assert (list(found), profile.rows) == (header.split(","), 30)


def test_a_first_line_that_may_be_either_is_refused_until_an_option_says():
    text = "5000,7000\n" + lines(lambda n: f"{n % 7},{n % 5}")
    with refused("ambiguous_header", "Line 1.*`header`"):
        read(text)
    assert read(text, header=False)[0].rows == 31
    assert list(columns(text, header=True)) == ["5000", "7000"]


def town(n):
    return f"k{n % 3},c{n % 2},T{n},{n * 7 % 40},{n * 11 % 50}"


TALL_HEADERS = {
    "Class,,Place,,\nKind,Cover,Town,2001,2002": "Kind,Cover,Town,2001,2002",
    ",,,Sales,\nKind,Cover,Town,2001,2002": "Kind,Cover,Town,2001,2002",
    "Kind,Place,,Low,High\nKind,Cover,Town,Low,High": "Kind,Cover,Town,Low,High",
    "A,A,B,C,C\nKind,Cover,Town,Low,High": "Kind,Cover,Town,Low,High",
    "Kind,Cover,Town,Sales,\n,,,Low,High": "Kind,Cover,Town,Low,High",
    "Report\n\nClass,,,,Sum\nKind,Cover,Town,Low,High": "Kind,Cover,Town,Low,High",
    "Home,,Away,,\nKind,Cover,Kind,n,n": "Home Kind,Cover,Away Kind,Away n,Away n_2",
    ",a,a,b,b\n,x,y,x,y\nkey,,,,": "key,a x,a y,b x,b y",
    ",a,a,b,b\nlevel,x,y,x,y\nkey,,,,": "key,a x,a y,b x,b y",
    "Kind,Cover,Town,Low,High\n,,,kg,kg": "Kind,Cover,Town,Low,High",
    "Kind,Cover,Town,Low,High\ntext,text,text,m,m/s": "Kind,Cover,Town,Low,High",
    "Kind,Cover,Town,Low,High\n----,-----,----,---,----": "Kind,Cover,Town,Low,High",
}


@each_format
@pytest.mark.parametrize("header", TALL_HEADERS)
def test_a_header_of_several_rows_names_the_columns(header, saved):
    content = saved(f"{header}\n{lines(town)}")
    profile, found = read(content)
    assert (list(found), profile.rows) == (TALL_HEADERS[header].split(","), 30)
    assert [column.type for column in profile.columns[3:]] == ["integer"] * 2
    assert columns(content, **profile.options_as_read.model_dump()) == found


def test_the_last_row_of_a_header_may_name_an_index_of_dates():
    text = "Price,Close,High\nTicker,A,A\nDate,,\n"
    text += lines(lambda n: f"2024-01-{n + 1:02},{n}.5,{n}.25")
    assert list(columns(text)) == ["Date", "Close", "High"]


def test_group_labels_are_found_above_a_table_of_words():
    text = "Look,,Use\ncolour,size,sold\n" + lines(HEADERLESS["words"])
    assert list(columns(text)) == ["colour", "size", "sold"]


@pytest.mark.parametrize(
    "first",
    ["Bob,absent,closed", "k1,closed,3", "k1,,", ",absent,absent", "Bob,<0.1,<0.5"],
)
def test_an_odd_first_row_is_not_taken_for_units(first):
    text = f"who,a,b\n{first}\n" + lines(lambda n: f"k{n % 3},{n},{n}")
    assert read(text, missing=["absent", "closed", "<0.1", "<0.5"])[0].rows == 31


@pytest.mark.parametrize(
    "row",
    [
        lambda n: f'"{n * 2 + 1}" {n}.5 {n}',
        lambda n: f"{n + 1} {n}.5 {n}",
        lambda n: f"gene{n}\t{n}.5\t{n}",
        lambda n: f"Car {'abcde'[n % 5]}{n},{n}.5,{n}",
    ],
)
def test_row_names_need_no_header_cell(row):
    between = row(0)[-2]
    header = f'"len"{between}"wid"' if '"' in row(0) else f"len{between}wid"
    found = columns(f"{header}\n{lines(row)}")
    assert (list(found), found["wid"]) == (["column_1", "len", "wid"], [*range(30)])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,price", "{n},{n}.5,x"),
        ("order,price", "{n},{n},50"),
        ("product,price", "p{n},{n},50"),
        ("who,town", "Smith{n}, John,Oslo"),
    ],
)
def test_a_cell_too_many_in_every_row_is_not_taken_for_row_names(header, row):
    with refused("ragged_row", "Line 2"):
        read(f"{header}\n" + lines(lambda n: row.format(n=n + 1)))


def sales(count):
    return "kind,town,units,paid\n" + lines(lambda n: f"k,T{n},{n},{n}.25", count)


@each_format
@pytest.mark.parametrize("count", [30, 3000])
@pytest.mark.parametrize(
    "label", ["Total,", "k,Total", ",", "All,", "Yhteensä,", "k,Grand total"]
)
def test_totals_are_refused_however_they_are_labelled(label, count, saved):
    units = sum(range(count))
    content = saved(f"{sales(count)}{label},{units},{units + count / 4}\n")
    with refused("totals_row", f"Line {count + 2}.*`skip_footer`"):
        read(content)
    assert read(content, skip_footer=1)[0].rows == count
    assert read(content, skip_footer=0)[0].rows == count + 1


@pytest.mark.parametrize("last", ["k,Total,17,3.5", "k,Whale,900000,900000.5"])
def test_a_last_row_that_holds_no_sums_is_data(last):
    assert read(f"{sales(30)}{last}\n")[0].rows == 31


def test_totals_above_other_statistics_or_above_the_data_are_refused():
    with refused("totals_row", "Line 32"):
        read(sales(30) + "Total,,435,442.5\nMean,,14.5,14.75\n")
    text = sales(30).replace("\n", "\nTotal,,435,442.5\n", 1)
    with refused("totals_row", "Line 2.*`header_rows`"):
        read(text)
    assert columns(text, header_rows=2) == columns(sales(30))


@pytest.mark.parametrize("last", ["a total waste,neg", "all,neg", "Total,neg"])
def test_a_table_of_words_has_no_totals(last):
    assert read("text,y\n" + lines(lambda n: f"w{n},neg") + last)[0].rows == 31


def test_totals_that_are_too_wide_are_a_ragged_row():
    with refused("ragged_row", "Line 32"):
        read(sales(30) + "k,All,1,2,3,4\n")


def by_region(label, regions=3):
    group = lines(lambda n: f"T{n},{n + 1}", 6) + f"{label},21\n"
    return "town,units\n" + group * regions


@pytest.mark.parametrize("label", ["Total", "Subtotal", "North Total"])
@pytest.mark.parametrize("regions", [3, 3000])
def test_subtotals_are_refused(label, regions):
    with refused("totals_row", f"{label}, 21"):
        read(by_region(label, regions))
    assert read(by_region(label, regions), skip_footer=0)[0].rows == 7 * regions


def test_subtotals_are_named_with_their_total():
    text = by_region("North Total") + "Grand Total,63\n"
    with refused("totals_row", "(?s)Line 23.*Line 8.*Line 15.*Line 22"):
        read(text)
    assert read(text, skip_footer=1)[0].warnings[0].code == "subtotals"


def test_a_firm_named_total_is_no_subtotal():
    firms = ["Shell", "BP", "Total"]
    assert read("firm,n\n" + lines(lambda n: f"{firms[n % 3]},{n % 5}"))[0].rows == 30


def test_a_few_numbers_that_add_up_by_chance_are_data():
    assert read("size,cost\n1,10\n1,10\n2,20\n4,40\n8,80\n")[0].rows == 5
    assert read("a,b,k\n" + "0,0,x\n" * 20 + "1,1,x\n" * 3 + "3,3,x\n")[0].rows == 24


def test_random_last_rows_are_never_taken_for_totals():
    draw = random.Random(0)
    for _ in range(60):
        count, width = draw.randint(4, 40), draw.randint(2, 5)
        rows = [
            [round(draw.paretovariate(1), 2) for _ in range(width)]
            for _ in range(count)
        ]
        text = "\n".join(",".join(map(str, row)) for row in ["abcde"[:width], *rows])
        assert read(text)[0].rows == count


NUMBERS = "a,b\n" + lines(lambda n: f"{n},{n}.5")
EDGES = {
    "comments": lines(lambda n: f"# note {n}, of many", 300) + NUMBERS,
    "settings": "Device:,X1,rev,2\nDate:,2024-01-31,,\n\n" + NUMBERS,
    "fence": f"```csv\n{NUMBERS}```\n",
    "end mark": NUMBERS + "END\n",
    "zero bytes": NUMBERS + "\0\0\0",
    "row count": NUMBERS + "\n[30 rows x 2 columns]\n",
    "psql": " a | b\n---+---\n" + NUMBERS[4:].replace(",", " | ") + "(30 rows)\n",
    "markdown": "| a | b |\n|---|--:|\n" + lines(lambda n: f"| {n} | {n}.5 |"),
    "mysql": "+---+---+\n| a | b |\n+---+---+\n"
    + lines(lambda n: f"| {n} | {n}.5 |")
    + "+---+---+\n",
    "numpy": "# a b\n" + NUMBERS[4:].replace(",", " "),
    "joined files": NUMBERS.replace("\n1", "\na,b\n1"),
    "header again": NUMBERS.replace("\n15,", "\na,b\n15,"),
}


@pytest.mark.parametrize("edge", EDGES)
def test_junk_around_a_table_is_left_out(edge):
    assert columns(EDGES[edge]) == columns(NUMBERS)
