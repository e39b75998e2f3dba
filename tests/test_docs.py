"""Every example in the README and the docs runs, and every public name is documented and timed."""

import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastbin as fb

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need an install, a cluster of machines or a file of the reader's own.
NOT_RUN = re.compile(r"pip install|pytest|python -m bench|dask|import umap|\.ci/run")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [block for block in found if not NOT_RUN.search(block)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    for block in blocks(page, "sh"):
        done = subprocess.run(["bash", "-ec", block], capture_output=True, text=True)
        assert done.returncode == 0, block + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_every_public_name_has_a_benchmark(monkeypatch):
    from fastbin.cli import COMMANDS

    monkeypatch.syspath_prepend(ROOT)
    for module in pkgutil.iter_modules([ROOT / "bench" / "cases"]):
        importlib.import_module(f"bench.cases.{module.name}")
    covered = {name for case in sys.modules["bench.registry"].CASES for name in case.covers}
    public = {*fb.__all__, *(f"fastbin {command}" for command in COMMANDS)}
    public |= {
        f"{part}.{name}" for part in ("cluster", "discretize") for name in getattr(fb, part).__all__
    }
    only_hold_values = {"FastbinError", "Measure", "Neighbors", "Pairs"}
    only_hold_values |= {"cluster.IncompleteRowsWarning", "cluster.Profile"}
    assert public - covered - only_hold_values == set()
