"""A Parquet file as a `Table`, a column at a time."""

import pyarrow as pa
import pyarrow.parquet as pq

from fastbin.errors import FileFormatError
from fastbin.io.text import Source, seekable
from fastbin.tables.columns import Coded, Column, Planes, Table
from fastbin.tables.frames import from_arrow


def read(path: Source) -> Table:
    with seekable(path) as plain:
        try:
            with pq.ParquetFile(plain) as file:
                schema, n_rows = file.schema_arrow, file.metadata.num_rows
                index = (schema.pandas_metadata or {}).get("index_columns", [])
                names = sorted(schema.names, key=lambda name: name not in index)
                columns = [_squeezed(from_arrow(n, file.read([n]).column(0))) for n in names]
        except (pa.ArrowException, OSError) as error:
            raise FileFormatError(f"{path} is damaged or is not Parquet ({error})") from None
    if len(index) == 1 and index[0] in names:
        return Table(columns[1:], n_rows, columns[0].names(), str(path))
    return Table(columns, n_rows, source=str(path))


def _squeezed(column: Column) -> Column:
    if column.is_varied:
        return column
    planes = Coded(column.coded.texts, [Planes.of(column.coded.codes())])
    return Column(column.name, planes, column.categorical, column.order)
