"""A Parquet file as a `Table`, a few columns at a time."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from fastbin.engine.threads import run
from fastbin.errors import FileFormatError
from fastbin.io.text import Source, seekable
from fastbin.tables.columns import Coded, Column, Planes, Table
from fastbin.tables.frames import from_arrow


def read(path: Source) -> Table:
    with seekable(path) as plain:
        try:
            metadata = pq.read_metadata(plain)
            schema = metadata.schema.to_arrow_schema()

            def read_some(names: list[str]) -> list[Column]:
                with pq.ParquetFile(plain, metadata=metadata, read_dictionary=names) as file:
                    arrays = (file.read([name], use_threads=False).column(0) for name in names)
                    return list(map(_squeezed, map(schema.field, names), arrays))

            step = len(schema) // 16 + 1
            parts = [schema.names[start : start + step] for start in range(0, len(schema), step)]
            n_jobs = 1 if metadata.num_rows < 10_000 else None
            found = {c.name: c for part in run(read_some, parts, n_jobs=n_jobs) for c in part}
        except (pa.ArrowException, OSError, KeyError) as error:
            raise FileFormatError(f"{path} is damaged or is not Parquet ({error})") from None
    # pandas stores its index as further columns.
    index = [
        name
        for name in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(name, str)
    ]
    levels = [found.pop(name) for name in index]
    ids = levels[0].names() if levels else None
    if len(levels) > 1:
        ids = list(map(" ".join, zip(*(level.texts().to_pylist() for level in levels))))
    return Table(list(found.values()), metadata.num_rows, ids, str(path))


def _squeezed(field: pa.Field, array: pa.ChunkedArray) -> Column:
    column = from_arrow(field.name, array)
    column.categorical = pa.types.is_dictionary(field.type)
    if isinstance(column.cells, Coded) or not column.is_varied:
        codes = column.coded.codes()
        return replace(column, cells=Coded(column.coded.texts, [Planes.of(codes)]), originals=None)
    return column
