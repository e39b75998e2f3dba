"""The discretisers as their definitions read, with no thought for speed."""

import math
from collections import Counter, defaultdict
from fractions import Fraction

from scipy.stats import chi2


def intervals(x, y):
    """A list of (value, class) per distinct value."""
    found = defaultdict(list)
    for value, label in zip(x, y):
        if value == value:
            found[value].append((value, label))
    return [found[value] for value in sorted(found)]


def cuts(parts):
    return [(left[-1][0] + right[0][0]) / 2 for left, right in zip(parts, parts[1:])]


def classes(part):
    return Counter(label for _, label in part)


def entropy(part):
    return -sum(n / len(part) * math.log2(n / len(part)) for n in classes(part).values())


def mutual_information(left, right):
    apart = (len(left) * entropy(left) + len(right) * entropy(right)) / len(left + right)
    return round(entropy(left + right) - apart, 10)


def join(parts, at):
    parts[at : at + 2] = [parts[at] + parts[at + 1]]


def discernibility(x, y, min_samples):
    parts = intervals(x, y)
    for at in reversed(range(len(parts) - 1)):
        if set(classes(parts[at])) == set(classes(parts[at + 1])):
            join(parts, at)
    tiny = math.sqrt(sum(map(len, parts))) / 2
    while len(parts) > 1 and (smallest := min(map(len, parts))) < min_samples:
        small = [at for at, part in enumerate(parts) if len(part) < min_samples]
        if smallest < tiny:
            small = [min(small, key=lambda at: len(parts[at]))]
        pairs = [pair for at in small for pair in (at - 1, at) if 0 <= pair < len(parts) - 1]
        join(parts, min(pairs, key=lambda at: mutual_information(*parts[at : at + 2])))
    return cuts(parts)


def chi_square(left, right):
    total = 0
    for part in (left, right):
        for label, count in classes(left + right).items():
            expected = Fraction(count * len(part), len(left + right))
            total += (classes(part)[label] - expected) ** 2 / max(expected, Fraction(1, 2))
    return total


def merge_up_to(parts, threshold, max_intervals=math.inf):
    parts = list(parts)
    while len(parts) > 1:
        least, at = min((chi_square(*parts[at : at + 2]), at) for at in range(len(parts) - 1))
        if least > threshold and len(parts) <= max_intervals:
            break
        join(parts, at)
    return parts


def chimerge(x, y, alpha, max_intervals=math.inf):
    parts = intervals(x, y)
    freedom = max(len(classes(sum(parts, []))) - 1, 1)
    return cuts(merge_up_to(parts, chi2.isf(alpha, freedom), max_intervals))


def inconsistent(X, y, columns):
    cells, all_cuts = defaultdict(Counter), list(map(cuts, columns))
    for row, label in zip(X, y):
        cell = (sum(v >= c for c in own) if v == v else None for v, own in zip(row, all_cuts))
        cells[tuple(cell)][label] += 1
    return sum(cell.total() - max(cell.values()) for cell in cells.values())


def chi2_cuts(X, y, delta):
    columns = [merge_up_to(intervals(x, y), 0) for x in X.T]
    allowed = max(delta * len(y), inconsistent(X, y, columns))
    levels = list(chi2.isf([0.5, 0.1, 0.05, 0.01, 0.005, 0.001], len(set(y)) - 1))
    levels += [levels[-1] * 2**step for step in range(1, 6)]
    while levels:
        trial = [merge_up_to(parts, levels[0]) for parts in columns]
        if inconsistent(X, y, trial) > allowed:
            break
        columns, levels = trial, levels[1:]
    stuck = set()
    for level in levels:
        for at in sorted(set(range(len(columns))) - stuck):
            trial = [*columns[:at], merge_up_to(columns[at], level), *columns[at + 1 :]]
            if inconsistent(X, y, trial) > allowed:
                stuck.add(at)
            else:
                columns = trial
    return list(map(cuts, columns))


def mdlp(x, y):
    def split(parts):
        if len(parts) < 2:
            return []
        sides = [(sum(parts[:at], []), sum(parts[at:], [])) for at in range(1, len(parts))]
        at = max(range(len(sides)), key=lambda at: mutual_information(*sides[at]))
        left, right = sides[at]
        whole, cost = left + right, lambda part: len(classes(part)) * entropy(part)
        delta = math.log2(3 ** len(classes(whole)) - 2) - cost(whole) + cost(left) + cost(right)
        if mutual_information(left, right) <= (math.log2(len(whole) - 1) + delta) / len(whole):
            return []
        return split(parts[: at + 1]) + cuts([left, right]) + split(parts[at + 1 :])

    return split(intervals(x, y))
