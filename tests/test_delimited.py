"""Delimited text as people really save it."""

import csv
import gzip

import numpy as np
import pytest

import fastbin as fb
from fastbin.io import delimited, known, text

equal = np.testing.assert_array_equal
CLEAN = "id,sex,fever,size\n007,male,yes,1.5\nNA,female,no,2.25\n[nH],male,?,3\n"
BODY = CLEAN.partition("\n")[2]
EXPECTED = [[1, 1, 1.5], [0, 0, 2.25], [1, np.nan, 3]]


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "table.data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return fb.load(path, **options)

    return load


def each_line(before, after):
    return "".join(f"{before}{line}{after}\n" for line in CLEAN.splitlines())


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Ward 3, spring\n\n" + CLEAN,
    "padded title": ("Ward 3,,,\n,,,\n" + CLEAN).replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "padded cells": CLEAN.replace(",", " , "),
    "quoted": each_line('"', '"').replace(",", '","'),
    "empty edges": each_line(",", ",,"),
    "rows end in a comma": "id,sex,fever,size\n" + BODY.replace("\n", ",\n"),
    "R row names": "sex,fever,size\n" + BODY,
    "blank corner": ",sex,fever,size\n" + BODY,
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_give_the_same_result(load, form):
    bits = load(SAME[form])
    equal(bits.to_numpy(), EXPECTED)
    assert bits.ids.tolist() == ["007", "NA", "[nH]"] and bits.columns == ("sex", "fever", "size")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_other_encodings_are_named(load, encoding):
    content = CLEAN.replace("yes", "是").replace("no", "否").encode(encoding)
    with pytest.raises(fb.errors.FileFormatError, match="encoding='gbk'.*encoding='utf-16'"):
        load(content)
    equal(load(content, encoding=encoding).to_numpy(), EXPECTED)


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        (BODY, 3),
        ("1,0,1\n0,1,0\n", 2),
        ("1,0,1\n", 1),
        ("0.51,3.5\n4.9,3.01\n4.7,3.2\n", 3),
        ("Tom,yes,no\nMary,no,yes\n", 2),
        ("red,big\nblue,big\nred,small\n", 3),
        ("colour,size\nblue,big\nblue,small\n", 2),
        ("0,1,2\n1,0,1\n0,1,0\n", 2),
        ("site,2019,2020\na,1,0\nb,0,1\n", 2),
        (",1,0\n1,0,1\n0,1,1\n", 3),
        (",3.5,1.4\n4.9,3.1,1.3\n4.7,3.2,1.5\n", 3),
        (",0,1\n0,1,0\n1,0,1\n2,1,1\n", 3),
        ("site,2019,2020\na,1.5,20.5\nb,7.5,1.5\n", 2),
        ("# by hand\n1,0,1\n0,1,1\n", 2),
        ("p,q,r,s,t\n1,0,1,0,1\n0,1,0,1,1\n", 2),
        ("fever\nyes\nno\n", 2),
        ("NA,1,0\n1,0,1\n0,1,0\n", 3),
        ("id1,1,0\nid2,0,1\n", 2),
        ("sample_id,1,0\na,0,1\nb,1,1\n", 2),
    ],
)
def test_the_header_is_told_from_data(load, content, n_rows):
    assert len(load(content)) == n_rows


def test_answers_that_count_up_are_not_column_numbers(load):
    assert len(load("1,2,3\n1,3,3\n2,2,1\n", nominal="all")) == 3


def test_guesses_can_be_overridden(load):
    assert load("1,0\n0,1\n", header=True).columns == ("1", "0")
    assert len(load("a,b\nc,d\n", header=False)) == 2
    odd = "a:b:c:d\n" + CLEAN.replace(",", ":") + "Total:::6.75\nend\n"
    equal(load(odd, delimiter=":", skip=1, footer=2).to_numpy(), EXPECTED)
    assert load("a,a,,b\n1,0,1,0\n").columns == ("a", "a.1", "V3", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("id,fever\n", "no rows"),
        (CLEAN + "\nx,male\n", "line 6: 2 cells where the table has 4.*format='baskets'"),
        ("1,0\n1,0,1\n0,1,1\n1,1,1\n", "line 1: 2 cells"),
        ('id,town\na,"Leeds\nb,York\nc,Hull\n', "line 2.*quote"),
        ('id,town\na,"Leeds\nb,"York"\nc,Hull\n', "line 2.*quote"),
        ("Ward 3,,,\n" + BODY, "title.*skip=1"),
        (CLEAN + "Total,,,6.75\n", "footer=1"),
        ('{"a": 1, "b": 0}', "JSON"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("1," * 1_000_001, "limit of 1,000,000 columns"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_faults_are_named(load, content, message):
    with pytest.raises(fb.FastbinError, match=message):
        load(content)


def test_an_endless_line_is_refused(load, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 1000)
    with pytest.raises(fb.errors.TooLargeError, match="limit of 1,000 characters"):
        load("x" * 3_000_000)


def test_someone_who_ticked_nothing_keeps_their_row(load):
    equal(load("a,b\nyes,\n,\nyes,yes\n", blank="absent").to_numpy(), [[1, 0], [0, 0], [1, 1]])
    assert len(load("id,a,b\nx,yes,\n,,\ny,,\n", blank="absent")) == 2


def test_one_column_settles_the_decimal_mark_of_another(load):
    equal(load("a;b\n1,250;0,5\n2,500;1.000,5\n").numbers, [[1.25, 0.5], [2.5, 1000.5]])
    with pytest.raises(fb.FastbinError, match="'1.250'"):
        load("a;b\n1.250;0,5\n950;1,5\n")


@pytest.fixture
def small_blocks(monkeypatch):
    """Many blocks from a small file. Returns what the short cut made of each that it tried."""
    monkeypatch.setattr(delimited, "BLOCK", 300)
    monkeypatch.setattr(delimited, "_BYTES_PER_COLUMN", 100)
    monkeypatch.setattr(delimited.cells, "_SLAB_CELLS", 200)
    tried, read_known = [], known.read_known
    monkeypatch.setattr(known, "read_known", lambda *a: tried.append(read_known(*a)) or tried[-1])
    return tried


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_and_the_short_cut_change_nothing(tmp_path, small_blocks, seed, quoting):
    random, n = np.random.default_rng(seed), 3000
    kinds = ["same beginning, 1", "same beginning 2", "same beginning 3", "samebegi", "samebegin"]
    states = random.integers(0, 3, (n, 5))
    kind = random.choice(5, n, p=[0.002, 0.25, 0.25, 0.25, 0.248])
    ids, sizes = [f"r{at}" for at in range(n)], random.random(n)
    for at in random.integers(0, n, 6):
        ids[at] = f'two\nlines, "{at}"'
    spelt = np.array([["no", "yes", ""], ["negative", "阳性", "NA"]])[[0, 1, 0, 1, 0], states]
    rows = [[ids[at], *spelt[at], sizes[at].item(), kinds[kind[at]]] for at in range(n)]
    rows[-1][-1] = "seen last"
    with open(path := tmp_path / "big.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=quoting)
        writer.writerows([["id", *"abcde", "size", "kind"], *rows[:900], [""] * 8, [], *rows[900:]])
    bits = fb.load(path)
    assert sum(block is not None for block in small_blocks) > 30
    assert bits.ids.tolist() == ids
    equal(bits.numbers[:, 0], sizes)
    equal(bits.to_numpy()[:, :5], np.where(states == 2, np.nan, states))
    levels = np.array(bits.groups[-1].levels)[bits.to_numpy()[:, 5:-1].argmax(axis=1)]
    assert levels.tolist() == [row[-1] for row in rows]


def test_faults_late_in_a_large_file_have_their_line(load, small_blocks):
    rows = "a,b,c\n" + "yes,no,no\n" * 3000
    with pytest.raises(fb.FastbinError, match="line 3002: 2 cells"):
        load(rows + "yes,no\nyes,no,no,no\n" + "yes,no,no\n" * 9)
    with pytest.raises(fb.FastbinError, match="'c'.*'yse'"):
        load(rows + "yes,no,yse\n")
    assert len(load(rows + "The end\n", footer=1)) == 3000


def test_a_column_that_turns_varied_late(load, small_blocks):
    sizes = np.append(np.zeros(500), np.arange(1000) + 0.5)
    equal(load("a,size\n" + "".join(f"yes,{size}\n" for size in sizes)).numbers[:, 0], sizes)
