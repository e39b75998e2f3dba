"""The benchmarks' real data: MOSES training molecules as RDKit fingerprints, cached on disk."""

import csv
import gzip
import io
import itertools
import multiprocessing
import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

CACHE = Path(os.environ.get("FASTBIN_BENCH_CACHE", Path.home() / ".cache" / "fastbin-bench"))


def smiles(count):
    if not list(CACHE.glob("molsets-*.whl")):
        download = ["pip", "download", "--no-deps", "--dest", str(CACHE), "molsets"]
        subprocess.run([sys.executable, "-m", *download], check=True)
    with zipfile.ZipFile(next(CACHE.glob("molsets-*.whl"))) as wheel:
        table = gzip.decompress(wheel.read("moses/dataset/data/train.csv.gz")).decode()
    return [row[0] for row in itertools.islice(csv.reader(io.StringIO(table)), 1, count + 1)]


def _fingerprints(kind, texts):
    from rdkit import Chem
    from rdkit.Chem import MACCSkeys, rdFingerprintGenerator

    make = {
        "morgan": rdFingerprintGenerator.GetMorganGenerator(2, fpSize=2048).GetFingerprintAsNumPy,
        "path": rdFingerprintGenerator.GetRDKitFPGenerator(fpSize=2048).GetFingerprintAsNumPy,
        "maccs": lambda molecule: list(MACCSkeys.GenMACCSKeys(molecule)),
    }[kind]
    rows = np.array([make(Chem.MolFromSmiles(text)) for text in texts], bool)
    return np.packbits(rows, axis=1, bitorder="little")


def fingerprints(count, kind="morgan"):
    """The first `count` molecules as uint8 rows, least significant bit first."""
    for path in CACHE.glob(f"{kind}-*.npy"):
        if int(path.stem.split("-")[1]) >= count:
            return np.array(np.load(path, mmap_mode="r")[:count])
    texts = smiles(count)
    batches = [texts[start : start + 2000] for start in range(0, count, 2000)]
    with multiprocessing.get_context("spawn").Pool() as pool:
        packed = np.concatenate(pool.map(partial(_fingerprints, kind), batches))
    np.save(CACHE / "unfinished.npy", packed)
    (CACHE / "unfinished.npy").replace(CACHE / f"{kind}-{count}.npy")
    return packed
