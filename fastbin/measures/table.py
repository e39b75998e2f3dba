"""The registry as the table in docs/measures.md: `python -m fastbin.measures.table`."""

from fastbin.measures import Coefficient, catalogue


def _line(entry: Coefficient) -> str:
    low, high = (f"{end:g}".replace("inf", "∞").replace("-", "−") for end in entry.range)
    absences = "in symmetric columns" if entry.name == "gower" else "no"
    names = ", ".join(f"`{name}`" for name in (entry.name, *entry.aliases))
    form = "itself" if entry.gap else "1 − s" if entry.has_distance else "none"
    facts = (entry.formula, f"{low} to {high}", "yes" if entry.counts_absences else absences, form)
    return " | ".join(("", names, *facts, entry.scipy, entry.r, entry.rdkit, "")).strip()


def markdown() -> str:
    head = "| Names | Formula | Range | 0-0 counts | Distance | SciPy | R | RDKit |"
    return "\n".join((head, "|---" * 8 + "|", *map(_line, catalogue())))


if __name__ == "__main__":
    print(markdown())
