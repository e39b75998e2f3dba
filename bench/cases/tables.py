"""Tables and files: encoding, Gower, each reader, and the commands that only read."""

import io
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastbin as fb
from bench.data import as_bits, as_bools, baskets, random_rows
from bench.molecules import fingerprints
from bench.registry import Match, case

MILLION = 1_000_000
equal = np.testing.assert_array_equal


@cache
def _folder():
    return TemporaryDirectory(prefix="fastbin-bench-")


def scratch(name):
    return Path(_folder().name) / name


def same_bits(bits, flags):
    equal(bits.to_numpy(), np.asarray(flags))


def mixed_frame(n_rows, n_nominal, n_numeric=0, n_yes_no=0, missing=0.0):
    import pandas as pd

    random, columns = np.random.default_rng(0), {}
    for at in range(n_nominal):
        levels = np.array([f"level {level}" for level in range(2 + at % 8)], object)
        columns[f"kind{at}"] = levels[random.integers(0, len(levels), n_rows)]
    for at in range(n_yes_no):
        columns[f"has{at}"] = np.array(["no", "yes"], object)[(random.random(n_rows) < 0.3) * 1]
    columns |= {f"size{at}": random.normal(50, 10, n_rows).round(2) for at in range(n_numeric)}
    frame = pd.DataFrame(columns)
    return frame.mask(random.random(frame.shape) < missing) if missing else frame


def against_gower(n_nominal, n_numeric):
    import gower

    frame = mixed_frame(3000, n_nominal, n_numeric)
    is_category, cells = np.arange(frame.shape[1]) < n_nominal, frame.to_numpy(object)
    return Match(
        lambda: fb.cdist(fb.Encoder().fit_transform(frame), metric="gower", dtype=np.float32),
        {"gower": lambda: gower.gower_matrix(cells, cat_features=is_category)},
        partial(np.testing.assert_allclose, atol=1e-6),
        pairs=3000**2,
    )


@case("Tables", "Gower, 3,000 × 22 nominal, encoding included", at_least=200, covers=("Encoder",))
def gower_nominal():
    return against_gower(22, 0)


@case("Tables", "Gower, 3,000 × 20 nominal and 5 numeric, encoding included", at_least=200)
def gower_mixed():
    return against_gower(20, 5)


@case("Tables", "Top-10 under Gower, 20,000 mixed rows with 5% missing", at_least=1 / 6)
def gower_search():
    mixed = fb.Encoder().fit_transform(mixed_frame(20_000, 20, n_yes_no=100, missing=0.05))
    plain = fb.BitMatrix.from_words(mixed.words, mixed.n_bits)
    return Match(lambda: fb.knn(mixed), {"Jaccard, as many bits": lambda: fb.knn(plain)}, None)


@case("Tables", "Encoding a frame, 200,000 × 22 nominal", quick=True)
def encode_frame():
    from sklearn.preprocessing import OneHotEncoder

    frame = mixed_frame(200_000, 22)
    return Match(
        lambda: fb.Encoder(nominal="all").fit_transform(frame),
        {"OneHotEncoder": lambda: OneHotEncoder(dtype=bool).fit_transform(frame)},
        lambda bits, sparse: same_bits(bits, sparse.toarray()),
    )


@cache
def yes_no_csv(n_rows, n_columns=100):
    path, spelt = scratch(f"{n_rows}x{n_columns}.csv"), np.array([b"no,", b"yes,"]).view("u4")
    with open(path, "wb") as file:
        file.write(",".join(f"q{at}" for at in range(n_columns)).encode() + b"\n")
        for seed in range(20):
            flags = as_bools(random_rows(n_rows // 20, n_columns, 0.3, seed), n_columns)
            cells = spelt[flags.view(np.uint8)].view(np.uint8)
            cells[:, -4:][cells[:, -4:] == ord(",")] = ord("\n")
            file.write(cells.tobytes().replace(b"\0", b""))
    return path


def against_pandas(n_rows, n_columns=100):
    import pandas as pd

    path = yes_no_csv(n_rows, n_columns)
    return Match(lambda: fb.load(path), {"pandas": lambda: pd.read_csv(path) == "yes"}, same_bits)


@case("Files", "Yes/no CSV to bits, 1,000,000 × 100", at_least=4, max_memory=1e9)
def csv_long():
    return against_pandas(MILLION)


@case("Files", "Yes/no CSV to bits, 200,000 × 100", quick=True, covers=("load",))
def csv_short():
    return against_pandas(200_000)


@case("Files", "Yes/no CSV to bits, 20,000 × 2,000")
def csv_wide():
    return against_pandas(20_000, 2000)


@case("Files", "Yes/no CSV to bits, ten times the rows", at_least=1 / 1.3)
def csv_scaling():
    long, short = yes_no_csv(MILLION), yes_no_csv(MILLION // 10)
    return Match(lambda: fb.load(long), {"a tenth, × 10": lambda: fb.load(short)}, None, 10)


def against_fromhex(packed):
    path = scratch("rows.fps")
    as_bits(packed).save(path)

    def by_line():
        with open(path) as file:
            return [bytes.fromhex(line.partition("\t")[0]) for line in file if line[0] != "#"]

    def check(bits, rows):
        assert bits.words.tobytes() == b"".join(rows)

    return Match(lambda: fb.load(path), {"bytes.fromhex": by_line}, check)


@case("Files", "FPS, 1,000,000 molecules", at_least=1 / 2)
def fps_molecules():
    return against_fromhex(fingerprints(MILLION))


@case("Files", "FPS, 1,000,000 × 192 bits", at_least=1 / 2)
def fps_keys():
    return against_fromhex(random_rows(MILLION, 192))


@case("Files", "Yes/no Parquet to bits, 200,000 × 100")
def parquet():
    import pandas as pd

    pd.read_csv(yes_no_csv(200_000)).to_parquet(path := scratch("rows.parquet"))
    return Match(
        lambda: fb.load(path), {"pandas": lambda: pd.read_parquet(path) == "yes"}, same_bits
    )


@case("Files", "Yes/no xlsx to bits, 2,000 × 50")
def workbook():
    import pandas as pd

    pd.read_csv(yes_no_csv(2000, 50)).to_excel(path := scratch("rows.xlsx"), index=False)
    return Match(lambda: fb.load(path), {"pandas": lambda: pd.read_excel(path) == "yes"}, same_bits)


def same_counts(bits, sparse):
    equal(np.bincount(bits.cells()[0]), np.diff(sparse.tocsr().indptr))


@case("Files", "100,000 baskets")
def basket_lines():
    from sklearn.feature_extraction.text import CountVectorizer

    matrix, path = baskets(100_000), scratch("baskets.txt")
    rows = np.split(matrix.indices, matrix.indptr[1:-1])
    path.write_text("".join(",".join(f"item{at}" for at in row.tolist()) + "\n" for row in rows))
    peer = CountVectorizer(analyzer=lambda line: line.split(","), binary=True)
    return Match(
        lambda: fb.load(path, format="baskets"),
        {"CountVectorizer": lambda: peer.fit_transform(path.read_text().splitlines())},
        same_counts,
    )


@case("Files", "2,000,000 pairs of id and item")
def pair_lines():
    import pandas as pd
    from scipy.sparse import coo_array

    cells, path = baskets(100_000).tocoo(), scratch("pairs.csv")
    pd.DataFrame({"id": cells.row, "item": cells.col}).to_csv(path, index=False)

    def by_pandas():
        frame = pd.read_csv(path, dtype=str)
        places = tuple(pd.factorize(frame[name])[0] for name in frame)
        return coo_array((np.ones(len(frame), bool), places)).tocsr()

    return Match(lambda: fb.load(path, format="pairs"), {"pandas": by_pandas}, same_counts)


@case("Files", "Sparse .npz and Matrix Market to bits, 100,000 baskets", at_least=1 / 2)
def sparse_files():
    from scipy.io import mmread, mmwrite
    from scipy.sparse import load_npz, save_npz

    matrix, npz, mtx = baskets(100_000), scratch("rows.npz"), scratch("rows.mtx")
    save_npz(npz, matrix)
    mmwrite(mtx, matrix)
    return Match(
        lambda: (fb.load(npz), fb.load(mtx)),
        {"SciPy, reading only": lambda: (load_npz(npz), mmread(mtx).tocsr())},
        lambda ours, theirs: list(map(same_counts, ours, theirs)) and None,
    )


@case("Files", "Bool .npy to bits, 100,000 × 1,024", at_least=1 / 1.2)
def array_file():
    np.save(path := scratch("rows.npy"), as_bools(random_rows(100_000, 1024)))
    return Match(
        lambda: fb.load(path),
        {"NumPy": lambda: np.packbits(np.load(path), axis=1, bitorder="little")},
        lambda bits, packed: equal(bits.words.view(np.uint8), packed),
    )


@case("Files", ".fastbin with its checksums, 1,000,000 molecules", at_least=1 / 3)
def native_file():
    as_bits(packed := fingerprints(MILLION)).save(path := scratch("rows.fastbin"))
    np.save(plain := scratch("packed.npy"), packed)
    return Match(
        lambda: fb.load(path),
        {"np.load": lambda: np.load(plain)},
        lambda bits, packed: equal(bits.words.view(np.uint8), packed),
    )


@case("Files", "Writing 500,000 pairs as CSV")
def write_pairs():
    import pandas as pd

    from fastbin.io.results import Picked, write_table

    random, ids = np.random.default_rng(0), np.array([f"row{at}" for at in range(50_000)], "T")
    (i, j), values = random.integers(0, len(ids), (2, 500_000)), random.random(500_000) / 2 + 0.25
    frame = pd.DataFrame({"i": ids[i].tolist(), "j": ids[j].tolist(), "distance": values})

    def ours():
        write_table(out := io.BytesIO(), frame.columns, [[Picked(ids, i), Picked(ids, j), values]])
        return out.getvalue().decode()

    return Match(ours, {"pandas": lambda: frame.to_csv(index=False, lineterminator="\n")}, equal)


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@case("Commands", "pack, 1,000,000 × 100 yes/no CSV", covers=("fastbin pack",))
def pack_command():
    path = yes_no_csv(MILLION)
    script = "import sys, numpy, pandas; x = pandas.read_csv(sys.argv[1]) == 'yes'; "
    script += "numpy.save(sys.argv[2], numpy.packbits(x, axis=1, bitorder='little'))"
    return Match(
        lambda: python("-m", "fastbin", "pack", path, "-o", scratch("out.fastbin")),
        {"a pandas script": lambda: python("-c", script, path, scratch("out.npy"))},
        lambda *_: same_bits(
            fb.load(scratch("out.fastbin")), as_bools(np.load(scratch("out.npy")), 100)
        ),
    )


def start_up(*arguments):
    baseline = {"importing pandas and SciPy": lambda: python("-c", "import pandas, scipy.spatial")}
    return Match(lambda: python("-m", "fastbin", *arguments), baseline, None)


PATIENTS = Path(__file__).parents[2] / "examples" / "patients.csv"


@case("Commands", "info, three patients", at_least=1, covers=("fastbin info",))
def info_command():
    return start_up("info", PATIENTS)


@case("Commands", "compare, two patients", at_least=1 / 2, covers=("fastbin compare",))
def compare_command():
    return start_up("compare", PATIENTS, "Tom", "Mary", "--ignore", "sex")


@case("Commands", "measures", at_least=1, covers=("fastbin measures",))
def measures_command():
    return start_up("measures")
