"""How cells are separated and quoted."""

import random

import pytest

from app.tabular.readers.delimited import arrow_csv, body
from tests.support.ingesting import columns, read
from tests.support.refusals import refused


@pytest.fixture(params=[2 << 20, 5000], ids=["one block", "many blocks"])
def _each_block_size(request, monkeypatch):
    monkeypatch.setattr(body, "batch_bytes", lambda columns: request.param)


pytestmark = pytest.mark.usefixtures("_each_block_size")


def written(header, rows, delimiter):
    return "".join(f"{delimiter.join(map(str, row))}\n" for row in [header, *rows])


@pytest.mark.parametrize("delimiter", "\t|,;")
@pytest.mark.parametrize("first", [1, 2000, 3978])
@pytest.mark.parametrize(
    "odd",
    [
        {0: '"open', 20: 'shut"'},
        {0: '"open', 1: 'shut"'},
        {0: '"Heroes" by', 5: '5" nail', 9: '"one', 15: '"two'},
    ],
)
def test_a_file_that_does_not_quote_keeps_every_row(delimiter, first, odd):
    notes = [odd.get(n - first, f"note {n}") for n in range(4000)]
    rows = [(n, note, n % 3) for n, note in enumerate(notes)]
    profile, found = read(written(["id", "note", "y"], rows, delimiter))
    assert (found["note"], profile.options.quote) == (notes, "none")


def test_one_stray_quote_is_text_among_tabs_and_a_mistake_among_commas():
    rows = [(n, '"open' if n == 700 else "x") for n in range(4000)]
    assert columns(written("ab", rows, "\t"))["b"][700] == '"open'
    with refused("unclosed_quote", "Line 702.*`quote`"):
        read(written("ab", rows, ","))
    assert columns(written("ab", rows, ","), quote="none")["b"][700] == '"open'


def test_stray_quotes_in_a_file_that_quotes_never_swallow_rows():
    odd = {3: '"a, b"', 2000: '"open', 2020: 'shut"'}
    text = written("abc", [(n, odd.get(n, "x"), 1) for n in range(4000)], ",")
    with refused("unclosed_quote", "Line 2002.*line 2022"):
        read(text)
    assert read(text, quote='"')[0].rows == 3980


@pytest.mark.parametrize("cell", ["1 Main St\nOslo, Norway", "a,\nb,\nc,\nd", "a\n\nb"])
def test_a_cell_of_several_lines_stays_one(cell):
    cells = [cell if n % 700 == 699 else "x" for n in range(4000)]
    rows = [(n, f'"{c}"' if c == cell else c) for n, c in enumerate(cells)]
    assert columns(written("ab", rows, ","))["b"] == cells


def quoting(escaped):
    return lambda cell: f'"{escaped(cell)}"'


def database(cell):
    for plain, escaped in zip("\\\t\n", ("\\\\", "\\t", "\\n"), strict=True):
        cell = cell.replace(plain, escaped)
    return cell


def spark(cell):
    if not set(cell) & set('",\n'):
        return cell
    return '"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"'


ESCAPES = {
    "doubled": (",", quoting(lambda cell: cell.replace('"', '""'))),
    "spark": (",", spark),
    "r": (" ", quoting(lambda cell: cell.replace('"', '\\"'))),
    "apostrophes": (";", lambda cell: "'" + cell.replace("'", "''") + "'"),
    "postgres": ("\t", database),
    "mysql": (
        "\t",
        lambda c: database(c).replace("\\t", "\\\t").replace("\\n", "\\\n"),
    ),
}
PIECES = ["a", "é", ",", ";", '"', '""', "'", " ", "\t", "\n", "\\b", "7"]


@pytest.mark.parametrize("way", ESCAPES)
@pytest.mark.parametrize("seed", range(6))
def test_random_cells_read_back_however_they_are_escaped(way, seed):
    draw, (delimiter, write) = random.Random(seed), ESCAPES[way]
    count, share = draw.choice([(40, 1), (1500, 1), (1500, 0.02)])

    def cell():
        pieces = draw.choices(PIECES, k=draw.randrange(5) * (draw.random() < share))
        return f"w{''.join(pieces)}z"

    table = {"n": [*range(count)], "p": ['w"\\bz'], "q": ["wz"]}
    table["p"] += [cell() for _ in range(count - 1)]
    table["q"] += [cell() for _ in range(count - 1)]
    rows = [(n, write(p), write(q)) for n, p, q in zip(*table.values(), strict=True)]
    assert columns(written(map(write, table), rows, delimiter)) == table


def test_a_late_stray_quote_never_changes_how_earlier_cells_were_read(monkeypatch):
    monkeypatch.setattr(body, "batch_bytes", lambda columns: 5000)
    odd = {200: '"Heroes"', 5000: '"open', 5001: 'shut"'}
    text = written("ab", [(n, odd.get(n, "x")) for n in range(9000)], "\t")
    with refused("unclosed_quote", "Line 5002.*`quote`"):
        read(text)
    assert columns(text, quote="none")["b"][200] == '"Heroes"'


def test_the_first_escaped_quote_may_come_late():
    cells = ['say "hi", you' if n == 3000 else "a, b" for n in range(4000)]
    profile, found = read(written("ab", enumerate(map(spark, cells)), ","))
    assert (found["b"], profile.options.escape) == (cells, "backslash")


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"C:\\new\\"', "C:\\new\\"),
        ("C:\\new\\table", "C:\\new\\table"),
        ('"a 5" nail"', 'a 5" nail'),
        ('"Heroes" by Bowie', '"Heroes" by Bowie'),
        ("'tis", "'tis"),
    ],
)
@pytest.mark.parametrize("delimiter", ",\t")
def test_backslashes_and_quotes_that_escape_nothing_stay(cell, text, delimiter):
    rows = [(f'"r{n}"', cell if n == 2 else "x", n) for n in range(5)]
    found = columns(written("abc", rows, delimiter))
    assert (found["a"][2], found["b"][2]) == ("r2", text)


@pytest.mark.parametrize("count", [4, 4000])
def test_a_bare_na_is_missing_where_all_text_is_quoted(count):
    cells = ['"F"', "NA", '"NA"', '"M"'] * (count // 4)
    rows = [(cell, "NA" if cell == "NA" else 1.5) for cell in cells]
    found = columns(written(['"sex"', '"x"'], rows, ","))
    assert found["sex"] == ["F", None, "NA", "M"] * (count // 4)


TABLE = {"len": [1.5, 22.25, 3.0] * 900, "kind": ["k1", "k22", "k3"] * 900}
SPACINGS = {
    "single": lambda a, b: f"{a} {b}",
    "runs": lambda a, b: f"  {a}{' ' * (len(b) % 3 + 1)}{b} ",
    "right": lambda a, b: f"{a:>9}{b:>7}",
    "left": lambda a, b: f"{a:<9}{b:<7}",
    "tabs and spaces": lambda a, b: f"{a} \t {b}" if len(b) % 2 else f"{a}  {b}",
    "several tabs": lambda a, b: f"{a}\t\t{b}" if len(b) % 2 else f"{a}\t{b}",
    **{f"{d!r}": f"{{}}{d}{{}}".format for d in "~^:\x01"},
}


@pytest.mark.parametrize("way", SPACINGS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_any_spacing_gives_the_same_table(way, end):
    rows = [list(TABLE), *zip(map(str, TABLE["len"]), TABLE["kind"], strict=True)]
    assert columns("".join(SPACINGS[way](*row) + end for row in rows)) == TABLE


@pytest.mark.parametrize(
    "line", ["{:<12}{:>20}{:>5}", "{}  {}  {}", "{:>9} {:>19} {:>3}"]
)
def test_cells_that_are_lined_up_may_hold_spaces(line):
    towns = ["New York", "Oslo", "La Paz", "Hong Kong"] * 3
    rows = [(town, f"2024-01-31 10:00:{n:02}", n) for n, town in enumerate(towns)]
    found = columns("\n".join(line.format(*r) for r in [("town", "at", "n"), *rows]))
    assert (found["town"], found["n"]) == (towns, [*range(12)])
    assert [instant.second for instant in found["at"]] == found["n"]


def test_single_spaces_may_stand_around_a_gap():
    assert columns("a b c\n1  3\n4 5 6\n7 8 \n")["b"] == [None, 5, 8]
    late = columns("a b c\n" + "4 5 6\n" * 4000 + "1  3\n" + "4 5 6\n" * 4000)
    assert late["b"][3999:4002] == [5, None, 5]


def test_two_names_part_numbers_that_could_be_thousands():
    assert columns("x y\n258 284\n23 299\n") == {"x": [258, 23], "y": [284, 299]}
    assert columns("x\n258 284\n23 299\n") == {"x": [258284, 23299]}


@pytest.mark.parametrize(
    "text",
    [
        "full name\nAda Byron\nAlan Turing\nMary Ann Evans\n",
        "product name\niPhone 11\niPhone 12\niPhone 13\n",
        "kind\nType 1\nType 2\nType 3\n",
        "body weight\n5 kg\n7 kg\n9 kg\n",
        "address\n5 Main St\n7 High St\n9 Low Rd\n",
        "review\ngood; cheap\nbad | slow\nfine\n",
        "review\ngood, cheap\nbad\nfine, if slow, and old\n",
        "at\n10:30\n11:45\n12:00\n",
    ],
)
def test_one_column_is_not_cut_up(text):
    profile, found = read(text)
    assert (list(found), profile.rows) == ([text.partition("\n")[0]], 3)


@pytest.mark.parametrize("seed", range(8))
def test_arrow_reads_a_block_as_the_general_path_does(seed, monkeypatch):
    draw = random.Random(seed)
    kinds = [
        ["1", "22", "-3", "", "NA", "007"],
        ["1.5", "2", "1e3", "", "NaN", "008.45"],
        ['"a"', '"b c"', '""', "NA", " NA", '"NA"', '"x""y"', ' "z"', '"z, ""y"""'],
        ['"p"', '"q"', '"two\nlines"', "", "\xa0"],
    ]
    columns_cells = [draw.sample(kind, 3) for kind in draw.choices(kinds, k=3)]
    rows = [
        [draw.choices(c, [300, 30, 1])[0] for c in columns_cells] for _ in range(4000)
    ]
    text = written(['"a"', '"b"', '"c"'], rows, draw.choice(",;\t"))
    fast = columns(text)
    monkeypatch.setattr(arrow_csv, "regular_rows", lambda data, dialect: b"")
    assert columns(text) == fast


def test_every_faulty_line_is_named_up_to_a_screenful():
    lines = [b"a,b", *(b"%d,caf\xc3\xa9" % n for n in range(4000))]
    lines[9], lines[2000], lines[3000] = b"1,2,3", b"7", b"1,caf\xc3"
    with refused("ragged_row", "(?s)Line 10 .*Line 2001 .*Line 3001 is not valid"):
        read(b"\n".join(lines), encoding="utf-8")
    with refused("ragged_row", "There are more") as raised:
        read("a,b\n" + "1,2\n1,2\n3\n" * 100)
    assert raised.value.detail.count("Line ") == 20
