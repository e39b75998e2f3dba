"""A sheet of an Excel or OpenDocument workbook, read by the same rules as its CSV would be."""

import csv
from dataclasses import replace
from io import StringIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fastbin.errors import FileFormatError
from fastbin.io import delimited
from fastbin.io.text import Source, seekable
from fastbin.spelling import option, some
from fastbin.tables.columns import Table
from fastbin.tables.words import text_of


def read(path: Source, dialect: delimited.Dialect) -> Table:
    with seekable(path) as plain, open(plain, "rb") as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if dialect.sheet not in (None, *book.sheet_names):
                raise FileFormatError(
                    f"{path} has no sheet {dialect.sheet!r}, only {some(shown, 12)}"
                )
            names = [dialect.sheet] if dialect.sheet else shown
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            covers = []  # A sheet of one row or one column is read only if there is no other.
            for sheet in sheets:
                if min(sheet.height, sheet.width) > 1:
                    break
                covers += [sheet] if sheet.height else []
            else:
                if not covers:
                    raise FileFormatError(f"{path} has no rows")
                sheet = covers[0]
            rows = sheet.to_python(skip_empty_area=not dialect.skip)
        except CalamineError as error:
            raise FileFormatError(f"{path} is damaged or is not a workbook ({error})") from None
    text = StringIO(newline=None)
    csv.writer(text).writerows(map(text_of, row) for row in rows)
    text.seek(0)
    source = f"{path}, sheet {sheet.name!r}" if len(shown) > 1 else path
    table = delimited.read(text, source, replace(dialect, delimiter=","))
    if len(shown) > 1 and dialect.sheet is None:
        other = next(name for name in shown if name != sheet.name)
        table.notes.append(f"for another sheet, use {option('sheet', other)}")
    return table
