"""The similarity coefficients, each as (numerator, denominator).

Sums and products are bracketed so that swapping b and c cannot change the rounding.
In the `r` names, "ade4 3" is `dist.binary(method = 3)`, which is this measure with root=True.
"""

from math import inf, sqrt

from fastbin.measures.logarithm import log
from fastbin.measures.registry import coefficient

Ratio = tuple[float, float]
SIGNED, UNBOUNDED = (-1, 1), (0, inf)


@coefficient(
    "a / (a+b+c)",
    aliases=("tanimoto", "binary", "onbit"),
    scipy="jaccard",
    r="Jaccard; dist binary; ade4 1",
    rdkit="Tanimoto, OnBit",
    linear=True,
)
def jaccard(a: float, b: float, c: float, d: float) -> Ratio:
    """Shared presences among all presences (Jaccard 1901)."""
    return a, a + (b + c)


@coefficient(
    "(a+d) / p",
    aliases=("matching", "simple_matching", "smc", "allbit"),
    scipy="hamming",
    r="simple matching; ade4 2",
    rdkit="AllBit",
    linear=True,
)
def hamming(a: float, b: float, c: float, d: float) -> Ratio:
    """Simple matching: the share of columns that agree (Sokal and Michener 1958)."""
    return a + d, (a + d) + (b + c)


@coefficient("matches / compared columns", r="daisy gower", linear=True)
def gower(a: float, b: float, c: float, d: float) -> Ratio:
    """Matching over mixed columns, leaving out 0-0 in asymmetric ones (Gower 1971)."""
    return a, a + (b + c)


@coefficient(
    "2a / (2a+b+c)",
    aliases=("sorensen", "czekanowski"),
    scipy="dice",
    r="Dice; vegan bray; ade4 5",
    rdkit="Dice",
    linear=True,
)
def dice(a: float, b: float, c: float, d: float) -> Ratio:
    """Shared presences, counted twice (Dice 1945)."""
    return 2 * a, 2 * a + (b + c)


@coefficient("a / (a + αb + βc)", rdkit="Tversky", symmetric=False)
def tversky(a: float, b: float, c: float, d: float, alpha: float = 1, beta: float = 1) -> Ratio:
    """Jaccard with a weight for what only x has and one for what only y has (Tversky 1977)."""
    return a, a + (alpha * b + beta * c)


@coefficient(
    "a / √((a+b)(a+c))", aliases=("ochiai",), scipy="cosine", r="Ochiai; ade4 7", rdkit="Cosine"
)
def cosine(a: float, b: float, c: float, d: float) -> Ratio:
    """The cosine of the angle between the rows (Ochiai 1957)."""
    return a, sqrt((a + b) * (a + c))


@coefficient(
    "a / min(a+b, a+c)",
    aliases=("overlap", "asymmetric"),
    r="Simpson",
    rdkit="Asymmetric",
    linear=True,
)
def simpson(a: float, b: float, c: float, d: float) -> Ratio:
    """The share of the smaller row that the larger one has (Simpson 1943)."""
    return a, a + min(b, c)


@coefficient("a / max(a+b, a+c)", r="Braun-Blanquet", rdkit="BraunBlanquet", linear=True)
def braunblanquet(a: float, b: float, c: float, d: float) -> Ratio:
    """The share of the larger row that the smaller one has (Braun-Blanquet 1932)."""
    return a, a + max(b, c)


@coefficient("a / (b+c)", range=UNBOUNDED, r="Kulczynski1", linear=True, monotone=False)
def kulczynski1(a: float, b: float, c: float, d: float) -> Ratio:
    """Shared presences per mismatch (Kulczyński 1927)."""
    return a, b + c


@coefficient(
    "(a/(a+b) + a/(a+c)) / 2", aliases=("kulczynski",), r="Kulczynski2", rdkit="Kulczynski"
)
def kulczynski2(a: float, b: float, c: float, d: float) -> Ratio:
    """The mean share of each row that the other has (Kulczyński 1927)."""
    return a * (2 * a + (b + c)), 2 * ((a + b) * (a + c))


@coefficient("(a² − bc) / ((a+b)(a+c))", range=SIGNED, rdkit="McConnaughey", monotone=False)
def mcconnaughey(a: float, b: float, c: float, d: float) -> Ratio:
    """Kulczyński's second coefficient, stretched to -1 to 1 (McConnaughey 1964)."""
    return a * a - b * c, (a + b) * (a + c)


@coefficient("2a / (a(b+c) + 2bc)", range=UNBOUNDED, r="Mountford", monotone=False)
def mountford(a: float, b: float, c: float, d: float) -> Ratio:
    """An estimate that depends little on sample size (Mountford 1962)."""
    return 2 * a, a * (b + c) + 2 * (b * c)


@coefficient(
    "a/√((a+b)(a+c)) − √(a+c)/2",
    range=(-inf, 1),
    aliases=("mcgowan",),
    r="Fager",
    monotone=False,
    symmetric=False,
)
def fager(a: float, b: float, c: float, d: float) -> Ratio:
    """Cosine less a penalty for size, in the form that R's proxy gives it."""
    scale = sqrt((a + b) * (a + c))
    return a - scale * sqrt(a + c) / 2, scale


@coefficient(
    "a / p",
    aliases=("russel", "russelrao"),
    scipy="russellrao",
    r="Russel; ade4 10",
    rdkit="Russel",
    linear=True,
    monotone=False,
)
def russellrao(a: float, b: float, c: float, d: float) -> Ratio:
    """Shared presences among all columns (Russell and Rao 1940)."""
    return a, (a + d) + (b + c)


@coefficient(
    "(a+d) / (a+d+2(b+c))",
    aliases=("rogers",),
    scipy="rogerstanimoto",
    r="Tanimoto; ade4 4",
    linear=True,
)
def rogerstanimoto(a: float, b: float, c: float, d: float) -> Ratio:
    """Matching with mismatches counted twice (Rogers and Tanimoto 1960)."""
    return a + d, (a + d) + 2 * (b + c)


@coefficient("(a+d−b−c) / p", range=SIGNED, aliases=("hamman",), r="Hamman; ade4 6", linear=True)
def hamann(a: float, b: float, c: float, d: float) -> Ratio:
    """Matches less mismatches (Hamann 1961)."""
    return (a + d) - (b + c), (a + d) + (b + c)


@coefficient("(a + d/2) / p", r="Faith", linear=True, monotone=False)
def faith(a: float, b: float, c: float, d: float) -> Ratio:
    """Matching with shared absences at half weight (Faith 1983)."""
    return 2 * a + d, 2 * ((a + d) + (b + c))


@coefficient("2(a+d) / (2(a+d)+b+c)", linear=True)
def sokalsneath1(a: float, b: float, c: float, d: float) -> Ratio:
    """Matching with matches counted twice (Sokal and Sneath 1963, numbered as in SPSS)."""
    return 2 * (a + d), 2 * (a + d) + (b + c)


@coefficient(
    "a / (a+2(b+c))",
    aliases=("sokalsneath", "sokal"),
    scipy="sokalsneath",
    r="ade4 3",
    rdkit="Sokal",
    linear=True,
)
def sokalsneath2(a: float, b: float, c: float, d: float) -> Ratio:
    """Jaccard with mismatches counted twice."""
    return a, a + 2 * (b + c)


@coefficient("(a+d) / (b+c)", range=UNBOUNDED, linear=True, monotone=False)
def sokalsneath3(a: float, b: float, c: float, d: float) -> Ratio:
    """Matches per mismatch."""
    return a + d, b + c


@coefficient("(a/(a+b) + a/(a+c) + d/(b+d) + d/(c+d)) / 4", monotone=False)
def sokalsneath4(a: float, b: float, c: float, d: float) -> Ratio:
    """The mean chance that one row has a state, given that the other has it."""
    present, absent = (a + b) * (a + c), (b + d) * (c + d)
    agreed = a * ((a + b) + (a + c)) * absent + d * ((b + d) + (c + d)) * present
    return agreed, 4 * present * absent


@coefficient("ad / √((a+b)(a+c)(b+d)(c+d))", r="ade4 8")
def sokalsneath5(a: float, b: float, c: float, d: float) -> Ratio:
    """The cosine of the presences times that of the absences."""
    return a * d, sqrt(((a + b) * (c + d)) * ((a + c) * (b + d)))


@coefficient("a/(2a+b+c) + d/(2d+b+c)", rdkit="RogotGoldberg")
def rogotgoldberg(a: float, b: float, c: float, d: float) -> Ratio:
    """The mean of Dice on presences and Dice on absences (Rogot and Goldberg 1966)."""
    present, absent = 2 * a + (b + c), 2 * d + (b + c)
    return a * absent + d * present, present * absent


@coefficient("(√(ad)+a) / (√(ad)+a+b+c)", aliases=("baroni", "bub"))
def baroniurbanibuser(a: float, b: float, c: float, d: float) -> Ratio:
    """Jaccard with some credit for shared absences (Baroni-Urbani and Buser 1976)."""
    shared = sqrt(a * d) + a
    return shared, shared + (b + c)


@coefficient(
    "(ad − bc) / √((a+b)(a+c)(b+d)(c+d))",
    range=SIGNED,
    aliases=("correlation", "pearson"),
    scipy="correlation",
    r="Phi; ade4 9",
    monotone=False,
)
def phi(a: float, b: float, c: float, d: float) -> Ratio:
    """Pearson's correlation of the two rows."""
    return a * d - b * c, sqrt(((a + b) * (c + d)) * ((a + c) * (b + d)))


@coefficient(
    "(ad − bc) / (ad + bc)",
    range=SIGNED,
    aliases=("yuleq",),
    scipy="yule",
    r="Yule",
    undefined=1.0,
    monotone=False,
)
def yule(a: float, b: float, c: float, d: float) -> Ratio:
    """Yule's Q, the odds ratio on a scale of -1 to 1 (Yule 1900)."""
    return a * d - b * c, a * d + b * c


@coefficient(
    "(√(ad) − √(bc)) / (√(ad) + √(bc))", range=SIGNED, aliases=("yuley",), r="Yule2", monotone=False
)
def yule2(a: float, b: float, c: float, d: float) -> Ratio:
    """Yule's Y, the coefficient of colligation (Yule 1912)."""
    agree, differ = sqrt(a * d), sqrt(b * c)
    return agree - differ, agree + differ


@coefficient("4(ad − bc) / ((a+d)² + (b+c)²)", range=SIGNED, r="Michael", monotone=False)
def michael(a: float, b: float, c: float, d: float) -> Ratio:
    """Association, scaled by the squared matches and mismatches (Michael 1920)."""
    return 4 * (a * d - b * c), (a + d) * (a + d) + (b + c) * (b + c)


@coefficient(
    "ap / ((a+b)(a+c))", range=UNBOUNDED, aliases=("margalef", "lift"), r="Mozley", monotone=False
)
def mozley(a: float, b: float, c: float, d: float) -> Ratio:
    """Shared presences over the number that chance would give (Mozley 1936)."""
    return a * ((a + d) + (b + c)), (a + b) * (a + c)


@coefficient(
    "ln(p (∣ad − bc∣ − p/2)² / ((a+b)(a+c)(b+d)(c+d)))",
    range=(-inf, inf),
    r="Stiles",
    monotone=False,
)
def stiles(a: float, b: float, c: float, d: float) -> Ratio:
    """The logarithm of Yates's chi-squared (Stiles 1961). A constant row counts as 0/0."""
    p, margins = (a + d) + (b + c), ((a + b) * (c + d)) * ((a + c) * (b + d))
    excess = abs(a * d - b * c) - p / 2
    value = log(p * (excess * excess) / margins)
    return (value if margins > 0 else 0.0), (1.0 if margins > 0 else 0.0)
