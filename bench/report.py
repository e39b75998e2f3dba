"""Tables and a plot from saved benchmark results."""

import json
import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parent.parent / "docs"


class Row(NamedTuple):
    section: str
    title: str
    seconds: float
    peer: str
    peer_seconds: float
    info: dict

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    @property
    def share(self):
        """Of the speed at which the machine moves this much memory."""
        return (self.info["floor"] or 0) / self.seconds

    @property
    def misses(self):
        too_big = self.info["memory"] and self.info["memory"] > self.info["max_memory"]
        return (self.ratio < self.info["at_least"] and self.share < 0.6) or bool(too_big)


def read(*paths):
    """The rows of some result files. A later file's case replaces an earlier one's."""
    rows = {}
    for path in paths:
        for entry in json.loads(Path(path).read_text() or "{}").get("benchmarks", []):
            info = entry["extra_info"]
            peer = min(info["peers"], key=info["peers"].get)
            key = entry["group"], info["title"]
            rows[key] = Row(*key, entry["stats"]["min"], peer, info["peers"][peer], info)
    sections = list(dict.fromkeys(section for section, _ in rows))
    return sorted(rows.values(), key=lambda row: sections.index(row.section))


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 10 else f"{value:.2g}"


def duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{figure(seconds * scale)} {unit}"


def tables(rows, earlier=()):
    """Markdown, a table per section. With `earlier`, a last column gives the speed-up since."""
    before = {row[:2]: row.seconds for row in earlier}
    lines = []
    for section, members in groupby(rows, lambda row: row.section):
        head = ["Case", "fastbin", "Fastest peer, or baseline", "Ratio", "Target", "Notes"]
        head += ["Since"] * bool(before)
        lines += [
            "",
            f"### {section}",
            "",
            "| " + " | ".join(head) + " |",
            "|---" * len(head) + "|",
        ]
        for row in members:
            info, notes = row.info, []
            if info["pairs"] and (rate := info["pairs"] / row.seconds) >= 1e6:
                scale, unit = (1e9, "G") if rate >= 1e9 else (1e6, "M")
                notes.append(f"{figure(rate / scale)} {unit} pairs/s")
            if row.share:
                notes.append(f"{row.share:.0%} of the memory limit")
            if info["memory"] is not None:
                used, bound = max(0, info["memory"]) / 1e6, info["max_memory"] / 1e6
                notes.append(f"{used:,.0f} of {bound:,.0f} MB")
            cells = [
                row.title,
                duration(row.seconds),
                f"{row.peer}: {'≈' * info['sampled']}{duration(row.peer_seconds)}",
                f"{row.ratio:.3g}×" if row.misses else f"{figure(row.ratio)}×",
                f"{figure(info['at_least'])}×" + " **missed**" * row.misses
                if info["at_least"]
                else "",
                ", ".join(notes),
            ]
            if before:
                cells.append(
                    f"{before[row[:2]] / row.seconds:.2f}×" if row[:2] in before else "new"
                )
            lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def worst(rows, count=12):
    """The cases that are furthest from their targets."""
    ranked = sorted(rows, key=lambda row: row.ratio / (row.info["at_least"] or 1e-9))[:count]
    return "\n".join(
        f"{'MISSED' if row.misses else 'met   '} {figure(row.ratio):>6}× of "
        f"{figure(row.info['at_least'])}×  {row.section}: {row.title}"
        for row in ranked
    )


def plot(rows, path):
    """Each case that has a real peer as a dot, a line per section."""
    from matplotlib.figure import Figure

    rows = [row for row in rows if row.info["at_least"] >= 2]
    sections = list(dict.fromkeys(row.section for row in rows))
    picture = Figure((8, 1.2 + 0.4 * len(sections)), layout="constrained")
    axes = picture.subplots()
    colours = ["#d55e00" if row.ratio < 2 else "#0072b2" for row in rows]
    places = [sections.index(row.section) for row in rows]
    axes.scatter([row.ratio for row in rows], places, 28, colours, alpha=0.7, linewidths=0)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle=":")
    axes.set(xscale="log", xlabel="Times as fast as the fastest peer (dotted: 2×)")
    axes.xaxis.set_major_formatter("{x:,g}×")
    axes.set_yticks(range(len(sections)), [name.replace("`", "") for name in sections])
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    picture.savefig(path, dpi=110)


def write_docs(rows):
    page = DOCS / "performance.md"
    between = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
    page.write_text(between.sub(lambda _: tables(rows) + "\n\n", page.read_text()))
    plot(rows, DOCS / "images" / "performance.png")
