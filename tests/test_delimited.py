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


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ("a,b\n1,0\n,\n0,1\n", [[1, 0], [np.nan] * 2, [0, 1]]),
        (",\n1,0\n0,1\n1,1\n", [[np.nan] * 2, [1, 0], [0, 1], [1, 1]]),
        ("a,b\n1.5,0\n2.5,1\n,\n", [[0, 1.5], [1, 2.5], [np.nan] * 2]),
        ("a\nyes\n\nno\n", [[1], [np.nan], [0]]),
        ('a\nyes\n""\nno\n', [[1], [np.nan], [0]]),
    ],
)
def test_without_ids_a_blank_row_is_never_dropped_unasked(load, content, kept):
    with pytest.raises(fb.FastbinError, match="1 blank row.*blank='missing'.*skip_blank_rows=True"):
        load(content)
    equal(load(content, blank="missing").to_numpy(), kept)
    assert len(load(content, skip_blank_rows=True)) == len(kept) - 1


def test_blank_rows_of_a_large_one_column_file(load, small_blocks):
    bits = load("a\n" + "yes\n\n\nyes\n" * 1000, blank="absent")
    equal(bits.to_numpy()[:, 0], [1, 0, 0, 1] * 1000)


def test_blank_rows_beside_repeated_ids_are_gaps(load):
    assert load("id,a\nx,1\nx,\n,\nx,1\n,\n", blank="absent").ids.tolist() == ["x"] * 3


@pytest.mark.parametrize(
    ("content", "options", "columns", "n_rows"),
    [
        ("plot,1,2,5\nA,0,12,3\nB,4,0,30\n", {"binarize": True}, ("1", "2", "5"), 2),
        ("sample,400.5,410.5\nA,0.1,0.2\nB,0.2,0.4\n", {}, ("400.5", "410.5"), 2),
        ("N,P,y\n1,0,1\n0,1,1\n", {}, ("N", "P", "y"), 2),
        ("Milk,Tea\nMilk,\n,Tea\nMilk,Tea\n", {"blank": "absent"}, ("Milk", "Tea"), 3),
        ("id_a,1,0\nid_b,0,1\n", {}, ("V2", "V3"), 2),
        ("patient,symptom\nA,cough\nB,cough\n", {"format": "pairs"}, ("cough",), 2),
        ("A,gene\nA,cough\n", {"format": "pairs"}, ("cough", "gene"), 1),
    ],
)
def test_headers_of_numbers_letters_and_captions(load, content, options, columns, n_rows):
    bits = load(content, **options)
    assert (bits.columns, len(bits)) == (columns, n_rows)


@pytest.mark.parametrize(
    ("content", "options", "offer", "n_rows"),
    [
        ("p1,DK,yes\np2,no,yes\np3,yes,no\n", {"missing": "DK"}, {"header": False}, 3),
        ("Milk,\n,Tea\nMilk,Tea\n,Tea\n", {"blank": "absent"}, {"header": False}, 4),
        ("lake,10,20,35\nA,0,12,3\nB,4,0,30\n", {"binarize": True}, {"header": True}, 2),
        ("id,Q1\nResponse ID,Colour?\n1,red\n2,blue\n", {}, {"skip": 1}, 2),
        ("id,Which?,\n,Milk,Tea\n1,Milk,\n2,,Tea\n", {"blank": "absent"}, {"skip": 1}, 2),
        ("id,a\n1,red\n2,blue\nid,a\n3,red\n", {}, {"header": True}, 4),
        ("id,a\n1,1\n2,0\n,\nSource: survey,\n", {}, {"footer": 1}, 2),
        ("Item1,Item2\nmilk,tea\njam,\n", {"format": "baskets"}, {"header": True}, 2),
        ("milk,tea\n\njam\n\n", {"format": "baskets"}, {"blank": "absent"}, 3),
        ("milk,NA,NA\njam,tea,NA\n", {"format": "baskets"}, {"missing": "NA"}, 2),
    ],
)
def test_a_line_that_may_not_be_a_row_is_asked_about(load, content, options, offer, n_rows):
    with pytest.raises(fb.FastbinError, match="{}={!r}".format(*next(iter(offer.items())))):
        load(content, **options)
    bits = load(content, **options, **offer)
    assert len(bits) == n_rows and "NA" not in bits.columns


def test_lines_are_numbered_from_the_top_of_the_file(load):
    with pytest.raises(fb.FastbinError, match="line 3.*skip=2"):
        load("Survey\nid,Q1\nResponse ID,Colour?\n1,red\n2,blue\n", skip=1)


def test_a_pair_with_a_count_of_zero_is_absent(load):
    content = "site,species,count\nA,oak,0\nA,elm,3\nB,oak,2\nC,elm,0\n"
    with pytest.raises(fb.FastbinError, match="binarize=True"):
        load(content, format="pairs")
    bits = load(content, format="pairs", binarize=True)
    assert bits.columns == ("elm", "oak")
    equal(bits.to_numpy(), [[1, 0], [0, 1], [0, 0]])
    with pytest.raises(fb.FastbinError, match="pair 5 has no count"):
        load(content + "C,oak,many\n", format="pairs", binarize=True)


def test_numbered_sites_are_ids_and_not_counts(load):
    bits = load("site,oak,elm\n101,3,0\n205,0,1\n317,1,1\n", binarize=True)
    assert bits.ids.tolist() == ["101", "205", "317"] and bits.columns == ("oak", "elm")
    with pytest.raises(fb.FastbinError, match="id='patient'"):
        load("patient,fever\n" + "".join(f"{1000 + at // 2},{at % 2}\n" for at in range(40)))
    with pytest.raises(fb.FastbinError, match=r"ignore=\['year'\]"):
        load("site,year,oak\nA,2019,3\nB,2020,0\n", binarize=True)


def test_ticks_without_a_header_lose_no_row(load):
    bits = load("Tom,,,,\nAnn,,x,,\nBob,x,x,x,x\nCy,x,,,\n", blank="absent")
    assert bits.ids.tolist() == ["Tom", "Ann", "Bob", "Cy"]
    equal(bits.to_numpy().sum(axis=1), [0, 1, 4, 1])
    equal(load("id,a,b\np,x,\nq,x,x\n", blank="absent").to_numpy(), [[1, 0], [1, 1]])


def test_a_point_among_semicolons_may_mark_thousands(load):
    content = "id;income\na;1.250\nb;950\nc;2.500\n"
    with pytest.raises(fb.FastbinError, match="decimal=','"):
        load(content)
    equal(load(content, decimal=",").numbers[:, 0], [1250, 950, 2500])


def test_an_annotation_does_not_become_a_sample(load):
    content = "OTU,S1,S2,taxonomy\nO1,3,0,Firmicutes\nO2,0,5,Bacteroidota\n"
    with pytest.raises(fb.FastbinError, match=r"ignore=\['taxonomy'\]"):
        load(content, transpose=True, binarize=True)
    equal(load(content, transpose=True, binarize=True, ignore="taxonomy").to_numpy(), np.eye(2))
