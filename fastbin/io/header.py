"""Whether a table's first row names its columns, and names that can tell them apart."""

import math
import re
from collections import Counter

from fastbin.tables import words
from fastbin.tables.evidence import looks_numeric

_ITEM_HEADER = re.compile(r"(?i)(item|product|species|gene|term|tag|feature|商品)s?([\W_]\D*)?")


def _vote(cell: str, column: list[str]) -> str | None:
    """What a first cell is, by the cells below it: a "name", "data", or just "new"."""
    if words.is_missing(cell):
        return "data" if cell or ("" in column and any(column)) else None
    below = Counter(value for value in column if not words.is_missing(value))
    answers = sum(count for value, count in below.items() if words.presence(value) is not None)
    numbers = [value for value in below if looks_numeric(value)]
    if words.presence(cell) is not None:
        spelt = {words.folded(cell), words.opposite(cell)}
        if (
            len(cell) == 1
            and cell.isalpha()
            and numbers
            and spelt.isdisjoint(map(str.lower, below))
        ):
            return "name"  # N for nitrogen, or y, over numbers
        return "data" if answers or not below or cell.isdecimal() else "new"
    if not looks_numeric(cell):
        if list(below) == [cell] and "" in column and len(cell) > 1:
            return "new"  # A tick box is often saved as its own caption.
        typed = sum(below[value] for value in numbers if words.presence(value) is None) + answers
        if 2 * typed > below.total() and not (len(cell) == 1 and cell in below):
            return "name"
        return "data" if cell in below or (not below and cell.lower() in words.TICKS) else "new"
    if cell.isdecimal() and len(cell) > 2 and below.total() > 1:
        # A year or a sample number, over answers or over much smaller numbers.
        digits = (len(re.split("[.,]", value.lstrip("+-"))[0]) for value in numbers)
        if (answers or numbers) and max(digits, default=0) < len(cell) - 1:
            return "name"
    return "data" if numbers else None


def _is_numbering(cells: list[str]) -> bool:
    if len(cells) < 3 or not cells[0].isdecimal():
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def _names_ids(cell: str) -> bool:
    return bool(cell) and words.is_id_header(cell) and not cell[-1].isdecimal()


def _rises(cells: list[str]) -> bool:
    """As the years, depths or wavelengths that head columns do."""
    numbers = [words.natural(cell)[0] for cell in cells]
    return len(cells) > 2 and numbers == sorted(set(numbers)) and numbers[-1] < math.inf


def heads_ids(cell: str, rows: list[list[str]]) -> bool:
    """Whether a first cell says what the rows are, and is not one of many such, as id_a is."""
    if words.is_unit_header(cell):
        return not any(words.is_unit_header(row[0]) for row in rows)
    return _names_ids(cell) and not any(_names_ids(row[0]) for row in rows[:2])


def is_header(first: list[str], rows: list[list[str]], pairs: bool) -> bool | None:
    """A first row whose cells recur below, or are of a kind with those below, is data.

    None if there are signs both ways.
    """
    if first[0] == "Unnamed: 0" or heads_ids(first[0], rows):
        return True
    columns = list(zip(first[:200], *rows))
    votes = Counter(_vote(cell, column) for cell, *column in columns)
    if pairs:  # An item that occurs once does not recur, so only a positive sign counts.
        named = any(_names_ids(cell) or _ITEM_HEADER.fullmatch(cell) for cell in first)
        return votes["name"] > 0 or (named and first[0] not in columns[0][1:])
    n_recurring = sum(cell in column for cell, *column in columns[1:])
    is_novel = n_recurring < len(columns) - 1 and n_recurring <= max(2, len(columns) // 2)
    if is_novel and (_is_numbering(first) or _is_numbering(first[1:])):
        return True
    if not first[0] and all(first[1:]) and len(set(first)) == len(first) and rows:
        names = [row[0] for row in rows]  # An empty corner over row names, or a missing value?
        are_text = not any(
            looks_numeric(name) or words.presence(name) is not None for name in names
        )
        if (are_text and is_novel and len(set(names)) == len(names)) or _is_numbering(names):
            return True
    if 4 * votes["name"] > votes["data"]:
        return votes["name"] + votes["new"] // 2 > 2 * votes["data"] or None
    is_corner = _vote(first[0], [row[0] for row in rows]) == "new"
    if is_corner and _rises(first[1:]) and not any(_rises(row[1:]) for row in rows[:2]):
        return None
    return votes["new"] > 3 * votes["data"]


def unique_names(names: list[str]) -> list[str]:
    """Repeats get a number, as in R and pandas, and blanks after the first their position."""
    taken, counts = set(names), Counter[str]()
    for at, name in enumerate(names):
        if (name or at) and (not name or counts[name]):
            stem = name or f"V{at + 1}"
            while (new := f"{stem}.{counts[stem]}" if counts[stem] else stem) in taken:
                counts[stem] += 1
            taken.add(new)
            names[at] = new
        counts[name] += 1
    return names
