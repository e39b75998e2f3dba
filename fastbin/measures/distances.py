"""The distances that take numeric columns too. A numeric column adds its `gap` to b."""

from math import inf, sqrt

from fastbin.measures.registry import coefficient

_RANGE = (0, inf)


@coefficient("√Σ(x−y)²", range=_RANGE, gap="square", scipy="euclidean", r="dist euclidean")
def euclidean(a: float, b: float, c: float, d: float) -> float:
    """The straight-line distance; on bits, the root of b + c."""
    return sqrt(b + c)


@coefficient("Σ(x−y)²", range=_RANGE, gap="square", scipy="sqeuclidean")
def sqeuclidean(a: float, b: float, c: float, d: float) -> float:
    """The squared straight-line distance."""
    return b + c


@coefficient(
    "Σ∣x−y∣",
    range=_RANGE,
    gap="absolute",
    linear=True,
    aliases=("manhattan",),
    scipy="cityblock",
    r="dist manhattan",
)
def cityblock(a: float, b: float, c: float, d: float) -> float:
    """The sum of the differences; on bits, the number of columns that differ."""
    return b + c


@coefficient("(Σ∣x−y∣^p)^(1/p)", range=_RANGE, gap="power", scipy="minkowski", r="dist minkowski")
def minkowski(a: float, b: float, c: float, d: float, p: float = 2) -> float:
    """City block at p = 1, Euclidean at p = 2, and towards Chebyshev as p grows."""
    return b + c if p == 1 else sqrt(b + c) if p == 2 else (b + c) ** (1 / p)


@coefficient("max∣x−y∣", range=_RANGE, gap="largest", scipy="chebyshev", r="dist maximum")
def chebyshev(a: float, b: float, c: float, d: float) -> float:
    """The largest difference, over the columns whose weight is not 0."""
    return b + c


@coefficient(
    "Σ∣x−y∣ / (∣x∣+∣y∣)", range=_RANGE, gap="relative", aliases=("lance",), scipy="canberra"
)
def canberra(a: float, b: float, c: float, d: float) -> float:
    """The sum of the relative differences (Lance and Williams 1967)."""
    return b + c


@coefficient("Σ∣x−y∣ / range", range=_RANGE, gap="ranged")
def normalized(a: float, b: float, c: float, d: float) -> float:
    """The sum of the differences, each over its column's range."""
    return b + c
