"""What people write in cells and headers to mean yes, no, missing, an id or a class."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

_PAIRS = """
    0/1 false/true no/yes n/y f/t n/p negative/positive neg/pos absent/present absence/presence
    -/+ −/+ off/on unchecked/checked unselected/selected not_selected/selected undetected/detected
    -ve/+ve non-reactive/reactive nonreactive/reactive
    not_detected/detected not_present/present nein/ja falsch/wahr non/oui faux/vrai no/sí no/si
    falso/verdadero não/sim nee/ja нет/да ложь/истина 否/是 不是/是 无/有 没有/有 無/有 阴性/阳性
    陰性/陽性 阴/阳 假/真 未检出/检出 いいえ/はい なし/あり 아니오/예 ✗/✓ ✘/✔ ×/√ ☐/☑
"""
_STATES = {
    word.replace("_", " "): state
    for pair in _PAIRS.split()
    for state, word in enumerate(pair.split("/"))
}
_OPPOSITES = {
    word.replace("_", " "): other.replace("_", " ")
    for no, yes in (pair.split("/") for pair in reversed(_PAIRS.split()))
    for word, other in ((no, yes), (yes, no))
}
LETTER_PAIRS = ({"t", "f"}, {"p", "n"})
"""Yes and no only with each other, since the letters are common codes too."""
TICKS = {"x", "*", "•", "×"}
DASHES = {"-", "−"}
UNKNOWNS = {"unknown", "don't know", "dont know", "dk", "missing", "none", "nd", "n.a", "n.d"}
UNKNOWNS |= {"--", ".", "–", "—", "/", "未知", "不详", "refused", *DASHES}
MISSING = ("", "?", "NA", "N/A", "NaN", "null", "#N/A", "<NA>")
_MISSING = {word.lower() for word in MISSING}
_SEXES = dict.fromkeys(("m", "man", "boy", "男", "男性"), "male")
_SEXES |= dict.fromkeys(("f", "woman", "girl", "女", "女性"), "female")
_ID = re.compile(
    r"(?i:|unnamed: 0|__index_level_0__|name|index|row ?names?|uuid|identifier|姓名|名称"
    r"|mrn|e-?mail|(.*[\W_])?smiles|inchi(key)?"
    r"|(.*[^a-z])?id|id[\W_].*|(patient|sample|subject|user|row|case|record|customer)id"
    r"|.*(编号|序号|学号|工号|編號))|.*[a-z](ID|Id)"
)
_UNIT = re.compile(
    r"(?i)(patient|subject|participant|respondent|person|customer|user|student|sample|specimen"
    r"|isolate|strain|site|plot|quadrat|transect|station|compound|molecule|species|taxon|gene"
    r"|order|transaction|basket|invoice)[\W_]*(no\.?|nr\.?|number|code|name|#)?"
)
_MEASUREMENT = re.compile(
    r"(?i)(year|month|day|age|ph|lat|latitude|lon|long|longitude|elevation|altitude|depth|richness)"
    r"(\s*\(.*\))?"
)


def text_of(value: Any) -> str:
    """A value from a frame or an option, as a file would spell it. Null is blank."""
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def key_of(text: str) -> str:
    """The level that a cell names. A column with gaps is often saved as 1.0, 2.0."""
    if text.endswith(".0") and text[:-2].lstrip("-").isdecimal():
        return text[:-2]
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xa0", " "))


def folded(key: str) -> str:
    """Without case, repeated spaces or a word's full stop, and with no full-width letters."""
    plain = " ".join(unicodedata.normalize("NFKC", key).casefold().split())
    return plain[:-1] if plain.endswith(".") and plain[-2:-1].isalpha() else plain


def sex_folded(key: str) -> str:
    return _SEXES.get(folded(key), folded(key))


def is_sex_typo(key: str) -> bool:
    spelt, sexes = sex_folded(key), ("male", "female")
    return spelt not in sexes and bool(get_close_matches(spelt, sexes, 1, 0.75))


@lru_cache(4096)
def presence(key: str) -> int | None:
    """1 for a word for yes, 0 for a word for no. Its code may come first, as in "2 - No"."""
    word = re.sub(r"^\d ?[-=.:)] ?(?=[^\W\d]{2})", "", folded(key))
    return _STATES.get(re.sub(r"(?<=^[01])(,00?|\.0+|(\.0+)?e\+0+)$", "", word))


def likely_yes(levels: Collection[str]) -> str | None:
    """Of two values that may well be yes and no, such as x and 0, the one for yes."""
    if set(levels) in ({"P", "A"}, {"J", "N"}, {"O", "N"}):
        return min(set(levels) - {"A", "N"})
    rest = [key for key in levels if presence(key) != 0 or key in TICKS]
    return rest[0] if len(levels) == 2 and len(rest) == 1 and folded(rest[0]) in TICKS else None


def opposite(key: str) -> str:
    """The word for yes that goes with a word for no, or the reverse."""
    return _OPPOSITES.get(folded(key), "0" if presence(key) else "1")


@lru_cache(4096)
def is_missing(key: str) -> bool:
    return folded(key) in _MISSING and key != "Na"  # sodium


def is_id_header(name: Any) -> bool:
    return isinstance(name, str) and _ID.fullmatch(name.strip()) is not None


def is_unit_header(name: Any) -> bool:
    """Whether it names what a row may be, such as a plot. Unlike an id, that can be a category."""
    return _UNIT.fullmatch(str(name).strip()) is not None


def is_remark_header(name: Any) -> bool:
    return folded(str(name)).removesuffix("s") in ("note", "remark", "comment", "备注")


def is_measurement_header(name: Any) -> bool:
    return _MEASUREMENT.fullmatch(str(name).strip()) is not None


def is_sex_header(name: Any) -> bool:
    """Not "unprotected sex" or "sex_worker", which are answers of yes or no."""
    pattern = r"(sex([ _]at[ _]birth)?|(.*[\W_])?gender|性别|性別) ?([(\[].*)?"
    return re.fullmatch(pattern, folded(str(name))) is not None


def is_class_header(name: Any) -> bool:
    return folded(str(name)) in ("class", "label", "target", "outcome", "类别", "标签")


def is_total(text: str) -> bool:
    totals = ("total", "totals", "grand total", "sum", "mean", "average", "合计", "总计")
    return folded(text).removesuffix(":") in totals


def is_footnote(text: str) -> bool:
    return re.match(r"(?i)(sources?|notes?|注|备注|资料来源) ?[:：]|\*+ ", text) is not None


def natural(key: str) -> tuple[float, str]:
    """Sorts numbers by value, before text."""
    is_number = re.fullmatch(r"[-+]?\d+([.,]\d+)?", key)
    return float(key.replace(",", ".")) if is_number else float("inf"), key
