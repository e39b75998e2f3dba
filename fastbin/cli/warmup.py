"""`fastbin warmup`."""

from typing import Any

import click

from fastbin.cli.running import Run, run_options


@click.command()
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    default=("jaccard", "hamming"),
    show_default=True,
    help="Compile for this measure. Repeat for more.",
)
@run_options
def warmup(metrics: tuple[str, ...], run: Run) -> None:
    """Compile the matrix and search kernels now, as when building a container image.

    FASTBIN_CACHE_DIR chooses where they are kept. They suit only the kind of CPU that made them.
    """
    import numpy as np

    from fastbin import BitMatrix, measure, pack
    from fastbin.kernels.cache import writable_folder

    chosen = [measure(metric) for metric in metrics]
    if (folder := writable_folder()) is None:
        raise PermissionError("no cache folder is writable; set FASTBIN_CACHE_DIR to one that is")
    values = np.random.default_rng(0).random((2100, 200))
    inputs = [pack(values < 0.2), pack(np.where(values > 0.95, np.nan, values < 0.2))]
    inputs += [BitMatrix.from_sets((values[:, :3] * 10_000).astype(int))]
    cases = [(bits, metric) for metric in chosen for bits in inputs]
    for done, (bits, metric) in enumerate(cases, 1):
        _exercise(bits, metric, run.n_jobs)
        run.progress(done, len(cases))
    run.summary.update(metrics=metrics, output=str(folder))
    run.note(f"the compiled kernels are in {folder}")


def _exercise(bits: Any, metric: Any, n_jobs: int | None) -> None:
    """Few rows go by rows, and many by columns."""
    from fastbin import cdist, count_within, knn, similarity, within

    reach: Any = {"max_distance": 0.1} if metric.has_distance else {"min_similarity": 0.9}
    forms = [cdist] * metric.has_distance + [similarity] * metric.has_similarity
    for rows in (bits[:3], bits):
        for form in forms:
            for dtype in ("float32", "float64"):
                form(rows, None, metric, dtype=dtype, n_jobs=n_jobs, progress=False)
        options: dict[str, Any] = {"metric": metric, "n_jobs": n_jobs, "progress": False}
        knn(rows, k=2, memory="1GB", **options)
        knn(rows, bits[:3], k=2, **reach, **options)
        count_within(rows, **reach, **options)
        if metric.has_similarity:
            within(rows, min_similarity=0.9, **options)
