"""Each format besides delimited text, and result tables."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import fastbin as fb
from fastbin.io.loading import load_together
from fastbin.io.results import Picked, write_table

equal = np.testing.assert_array_equal
FLAGS = np.random.default_rng(0).random((20, 70)) < 0.3
FRAME = pd.DataFrame(
    {"id": ["007", "NA", "$x$"], "fever": [True, False, True], "size": [1.5, None, 3.0]}
)


def written(folder, name, content):
    (folder / name).write_text(content, "utf-8")
    return folder / name


def gzipped(path):
    (packed := path.with_name(path.name + ".gz")).write_bytes(gzip.compress(path.read_bytes()))
    return packed


WRITERS = {
    "npy": np.save,
    "npz": lambda path, X: scipy.sparse.save_npz(path, scipy.sparse.csr_array(X)),
    "mtx": lambda path, X: scipy.io.mmwrite(path, scipy.sparse.coo_array(X * 1)),
    "fps": lambda path, X: fb.pack(X).save(path),
    "fastbin": lambda path, X: fb.pack(X).save(path),
    "parquet": lambda path, X: pd.DataFrame(X).rename(columns="c{}".format).to_parquet(path),
    "xlsx": lambda path, X: pd.DataFrame(X).rename(columns="c{}".format).to_excel(path),
}


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_plain_gzipped_renamed_and_damaged(tmp_path, format):
    WRITERS[format](path := tmp_path / f"rows.{format}", FLAGS)
    (renamed := tmp_path / "rows.dat").write_bytes(content := path.read_bytes())
    for name in (path, gzipped(path), renamed):
        equal(fb.load(name).to_numpy(), FLAGS)
    equal(fb.load(path, transpose=True).to_numpy(), FLAGS.T)
    (cut := tmp_path / f"cut.{format}").write_bytes(content[: len(content) // 2 + 1])
    with pytest.raises(fb.errors.FileFormatError, match="cut"):
        fb.load(cut)


@pytest.mark.parametrize("format", ["npy", "npz", "mtx"])
def test_counts_need_binarize(tmp_path, format):
    WRITERS[format](path := tmp_path / f"counts.{format}", FLAGS * 3)
    with pytest.raises(fb.errors.NotBitsError, match="holds 3.*binarize=True"):
        fb.load(path)
    equal(fb.load(path, binarize=True).to_numpy(), FLAGS)


@pytest.mark.parametrize("order", ["little", "big"])
def test_packed_bytes(tmp_path, order):
    np.save(path := tmp_path / "packed.npy", np.packbits(FLAGS, axis=1, bitorder=order))
    with pytest.raises(fb.errors.NotBitsError, match="packed='little'.*packed='big'"):
        fb.load(path)
    equal(fb.load(path, packed=order, columns=70).to_numpy(), FLAGS)


def test_an_array_of_numbers_is_a_table(tmp_path):
    np.save(path := tmp_path / "sizes.npy", sizes := np.arange(12).reshape(4, 3) / 7)
    equal(fb.load(path, numeric="all", ignore="V1").numbers, sizes[:, 1:])


def test_frames_on_disk_keep_their_ids_and_numbers(tmp_path):
    FRAME.set_index("id").to_parquet(tmp_path / "indexed.parquet")
    FRAME.to_parquet(tmp_path / "plain.parquet")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Spring"]}).to_excel(book, sheet_name="cover", index=False)
        FRAME.to_excel(book, sheet_name="ward", index=False, startrow=3, startcol=1)
        book.sheets["ward"]["B1"] = "Ward 3"
        FRAME[:2].to_excel(book, sheet_name="other", index=False)
    for name in ("indexed.parquet", "plain.parquet", "book.xlsx"):
        bits = fb.load(tmp_path / name)
        assert bits.ids.tolist() == FRAME.id.tolist()
        equal(bits.to_numpy(), FRAME.iloc[:, 1:].astype(float))
    assert len(fb.load(tmp_path / "book.xlsx", sheet="other")) == 2


def test_fps(tmp_path):
    content = "#FPS1\n#num_bits=12\n#type=A/1\n0102\t#first one \tmore\r\n\n0000\t分子"
    bits = fb.load(written(tmp_path, "a.fps", content))
    assert bits.ids.tolist() == ["#first one", "分子"] and bits.fingerprint == "A/1"
    equal(np.argwhere(bits.to_numpy()), [[0, 0], [0, 9]])
    bits.save(tmp_path / "b.fps.gz")
    assert gzip.decompress((tmp_path / "b.fps.gz").read_bytes()).decode().splitlines()[1:4] == [
        "#num_bits=12",
        "#type=A/1",
        "0102\t#first one",
    ]
    with pytest.raises(ValueError, match="different types"):
        fb.cdist(bits, fb.load(written(tmp_path, "c.fps", content.replace("A/1", "B/1"))))
    for bad, message in (("01\tx", "line 7"), ("01zz\tx", "line 7"), ("01f0\tx", "past #num_bits")):
        with pytest.raises(fb.errors.FileFormatError, match=message):
            fb.load(written(tmp_path, "d.fps", f"{content}\n{bad}\n"))
    with pytest.raises(ValueError, match=".fastbin"):
        fb.pack([[1, None]]).save(tmp_path / "e.fps")
    assert not (tmp_path / "e.fps").exists()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('tea ,"a, b",tea\n\nNA,,\n', {"format": "baskets", "skip_blank_rows": True}),
        ("x;tea;a, b\ny;NA\n", {"format": "baskets", "id": 0}),
        ('item,id\ntea,x\nNA,y\n"a,\xa0b",x\n', {"format": "pairs"}),
        ('tea,"a, b","a,\xa0b"\nNA\n', {"format": "baskets"}),
        ("x\ttea\ny\tNA\nx\ta, b\n", {"format": "pairs"}),
        ('user,item\nx,tea\ny,NA\nx,"a, b"\ny,\n', {"format": "pairs"}),
        ("n;item;id\n1;tea;x\n2;NA;y\n1;a, b;x\n", {"format": "pairs", "id": "id", "ignore": "n"}),
    ],
)
def test_baskets_and_pairs(tmp_path, content, options):
    bits = fb.load(written(tmp_path, "items.txt", content), **options)
    assert bits.columns == ("NA", "a, b", "tea") and bits.itemized
    equal(bits.to_numpy(), [[0, 1, 1], [1, 0, 0]])
    assert bits.ids is None or bits.ids.tolist() == ["x", "y"]


def test_transposed_tables(tmp_path):
    genes = written(tmp_path, "g.Rtab", "Gene\tnote\tA\tB\ng1\tp\t1\t0\ng2\tq\t1\t1\ng3\tr\t0\t0\n")
    bits = fb.load(genes, transpose=True, ignore=["note", "g3"])
    assert bits.ids.tolist() == ["A", "B"] and bits.columns == ("g1", "g2")
    equal(bits.to_numpy(), [[1, 1], [0, 1]])
    mixed = written(tmp_path, "m.csv", "name,Tom,Mary\nsex,male,female\nsize,1.5,2.5\n")
    assert [g.kind for g in fb.load(mixed, transpose=True).groups] == ["symmetric", "numeric"]


def test_two_inputs_share_one_encoding(tmp_path):
    first = written(tmp_path, "a.csv", "id,town,size\na,Hull,0.5\nb,York,1.5\n")
    second = written(tmp_path, "b.csv", "name;size;town\nc;4,5;Leeds\nd;0,5;Hull\n")
    (x, y), _ = load_together([first, second])
    assert x.groups == y.groups and y.ids.tolist() == ["c", "d"]
    equal(fb.cdist(x, y), [[1, 0], [0.875, 0.625]])
    fb.load(first).save(packed := tmp_path / "a.fastbin")
    with pytest.raises(fb.FastbinError, match="'Leeds'"):
        load_together([second, packed])
    (y, x), _ = load_together([second, packed], missing="Leeds")
    equal(fb.cdist(x, y)[:, 1], [0, 1])


@pytest.mark.parametrize("ignore", ["note", "2"])
def test_positions_refer_to_the_first_input(tmp_path, ignore):
    frame = pd.DataFrame({"id": range(30), "note": np.arange(30) / 7, "size": np.arange(30) / 4})
    frame.to_csv(first := tmp_path / "a.csv", index=False)
    frame[["id", "size", "note"]].to_csv(second := tmp_path / "b.csv", index=False)
    for bits in load_together([first, second], ignore=ignore)[0]:
        equal(bits.numbers, frame[["size"]])


def test_options_without_effect_are_refused(tmp_path):
    table = written(tmp_path, "a.csv", "id,a,b\nx,1,0\ny,0,0\n")
    fb.load(table, ignore="a").save(packed := tmp_path / "a.fastbin")
    assert fb.load(packed, ignore=["a"]).columns == ("b",)
    for path, options in ((packed, {"ignore": "b"}), (table, {"packed": "big"})):
        with pytest.raises(fb.FastbinError, match="leave it out"):
            fb.load(path, **options)
    with pytest.raises(TypeError, match="ignor"):
        fb.load(table, ignor="a")


def test_results_keep_text_as_text_and_floats_exact(tmp_path):
    ids = np.array(["007", "NA", 'a,"b"\nc', "=1+1", "@x", "-2+3", "-2", "x;=1"], "T")
    rows, values = np.arange(8), np.random.default_rng(0).random((8, 2))
    batches = [
        [Picked(ids, rows[part]), values[part]] for part in (slice(3), slice(0), slice(3, 8))
    ]
    write_table(out := io.BytesIO(), ["=id", "x", "y"], batches)
    header, *lines = csv.reader(io.StringIO(out.getvalue().decode()))
    assert header == ["'=id", "x", "y"] and b'"x;=1"' in out.getvalue()
    assert [line[0] for line in lines] == [*ids[:3], "'=1+1", "'@x", "'-2+3", "-2", "x;=1"]
    equal([list(map(float, line[1:])) for line in lines], values)
    write_table(tmp_path / "out.parquet", ["id", "x", "y"], batches)
    assert pd.read_parquet(tmp_path / "out.parquet").id.tolist() == ids.tolist()
    write_table(tmp_path / "out.tsv.gz", ["i"], [[Picked(None, np.array([4, -1]))]])
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()) == b"i\n4\n\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def batches():
        yield [[1]]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(path := written(tmp_path, "out.csv", "old"), ["a"], batches())
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
