"""Currencies, multipliers and units of measure, and the conversions between them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

CURRENCY_WORDS = re.compile(
    r"(?i:usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|rmb|inr|brl|mxn|sek|nok|dkk|pln|czk|huf|zar|rub"
    r"|krw|sgd|hkd|aed|ngn|idr)|(?:kr|Kr|Rs|Rp|Fr|zł|Kč|Ft|руб|元|円)\.?"
)
CURRENCY_CODES = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "₹": "inr", "rs": "inr"}
MULTIPLIER = "multiplier"


def _prefixed(symbol: str, prefixes: str) -> dict[str, float]:
    powers = {"n": -9, "u": -6, "μ": -6, "m": -3, "c": -2, "d": -1, "h": 2, "k": 3, "M": 6}
    powers |= {"G": 9, "T": 12, "P": 15}
    return {symbol: 1} | {prefix + symbol: 10.0 ** powers[prefix] for prefix in prefixes}


# Only units of one size everywhere: no gallons or tons, and no months beside days.
SIZES: dict[str, dict[str, float]] = {
    "mass": _prefixed("g", "nuμmk")
    | {"gram": 1, "kilo kilogram": 1e3, "t tonne": 1e6, "lb pound": 453.59237}
    | {"oz ounce": 28.349523125},
    "length": _prefixed("m", "nuμmck")
    | {"metre meter": 1, "in inch inches": 0.0254, "ft foot feet": 0.3048, "yd yard": 0.9144}
    | {"mi mile": 1609.344},
    "area": {"m2 sqm": 1, "cm2": 1e-4, "km2": 1e6, "ha": 1e4, "ft2 sqft": 0.09290304},
    "volume": _prefixed("l", "uμmcdh") | {"litre liter": 1, "m3": 1e3, "cm3 cc": 1e-3},
    "time": _prefixed("s", "nuμm")
    | {"sec second": 1, "min minute": 60, "h hr hour": 3600, "d day": 86_400, "wk week": 604_800},
    "months": {"month mo": 1, "year yr": 12},
    "speed": {"m/s": 1, "km/h kph": 1 / 3.6, "mph": 0.44704},
    "data": _prefixed("B", "kMGTP")
    | {"byte": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    "data rate": _prefixed("bps", "kMG") | _prefixed("bit/s", "kMG"),
    "energy": _prefixed("Wh", "kMGT") | {"kJ": 1 / 3.6, "MJ": 1e3 / 3.6, "kcal": 4.184 / 3.6},
    "concentration": {"g/l mg/ml": 1, "g/dl": 10, "mg/dl": 1e-2, "mg/l": 1e-3, "ug/l μg/l": 1e-6},
    "pressure": _prefixed("Pa", "hkM") | {"bar": 1e5, "mbar": 100, "psi": 6894.757293168},
    "power": _prefixed("W", "mkMG"),
    "voltage": _prefixed("V", "mk"),
    "frequency": _prefixed("Hz", "kMG"),
    "temperature": {"°C": 1, "°F": 5 / 9},
    "share": {"%": 0.01, "‰": 0.001},
}
MULTIPLIERS = {"k K thousand tsd": 1e3, "M mn mio mln million": 1e6, "bn bln mrd billion": 1e9}
MULTIPLIERS |= {"tn trillion": 1e12}
# Without money or other multipliers beside them, these are metres, bytes and tonnes.
MONEY_MULTIPLIERS = {"m": 1e6, "mm": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
KNOWN = {
    name: (quantity, size)
    for quantity, sizes in (SIZES | {MULTIPLIER: MULTIPLIERS}).items()
    for names, size in sizes.items()
    for name in names.split()
}
KNOWN_IN_ANY_CASE = {name.casefold(): known for name, known in reversed(KNOWN.items())}


class Unit(NamedTuple):
    """What stands around a number, in a form that is equal for "kg" and "KG".

    Attributes:
        quantity: What is measured, or the word itself if it is unknown. Empty for a bare number.
        size: How many of the quantity's base unit this is.
    """

    quantity: str = ""
    size: float = 1
    currency: str = ""


def is_currency(text: str) -> bool:
    """Whether `text` is a currency's sign or code: €, US$, CHF, kr."""
    if 0 < len(text) <= 3 and unicodedata.category(text[-1]) == "Sc":
        return True
    return CURRENCY_WORDS.fullmatch(text) is not None


def _multiplier(word: str) -> float | None:
    quantity, size = KNOWN_IN_ANY_CASE.get(word.casefold().rstrip(".").removesuffix("s"), ("", 0))
    return MONEY_MULTIPLIERS.get(word.casefold(), size if quantity == MULTIPLIER else None)


@lru_cache(maxsize=4096)
def unit_of(prefix: str, suffix: str) -> Unit:
    """The unit of a number that is written between these."""
    currency, word = prefix.strip(), unicodedata.normalize("NFKC", suffix).strip()
    for cut in reversed(range(len(word))):  # "€", "k€", "Mio. EUR"
        if is_currency(word[cut:]) and (not cut or _multiplier(word[:cut].strip())):
            currency, word = word[cut:], word[:cut].strip()
            if word:
                break
    currency = currency.casefold().rstrip(".")
    currency = CURRENCY_CODES.get(currency, currency)
    if currency and (size := _multiplier(word)):
        return Unit(MULTIPLIER, size, currency)
    folded = word.casefold().rstrip(".")
    singular = folded.removesuffix("s") if len(folded) > 2 else folded
    known = KNOWN.get(word) or KNOWN_IN_ANY_CASE.get(folded) or KNOWN_IN_ANY_CASE.get(singular)
    quantity, size = known or (singular, 1)
    return Unit(quantity, size, currency)


def conversion(prefix: str, suffix: str, into: tuple[str, str]) -> tuple[float, float] | None:
    """The factor and the offset from a cell's unit to its column's, if they are certain.

    A currency has no say in it: `€2M` is 2,000 in a column of `$K`.
    """
    own, main = unit_of(prefix, suffix), unit_of(*into)
    if own.quantity == main.quantity == "temperature" and own.size != main.size:
        return own.size / main.size, 32 if own.size == 1 else -32 * own.size
    if own.quantity == main.quantity:
        return own.size / main.size, 0
    if suffix.strip().casefold() == into[1].strip().casefold():  # 5M among 4m
        return 1, 0
    if not own.quantity:  # 950 is less than 1.2K, but 295 among "300 K" is a temperature.
        abridged = main.quantity == MULTIPLIER and (main.currency or into[1] != " K")
        return 1 / main.size if abridged else 1, 0
    if main.quantity == MULTIPLIER or (main.currency and not main.quantity):
        size = _multiplier(suffix.strip()) or (own.size if own.quantity == MULTIPLIER else None)
        return (size / main.size, 0) if size else None
    return (own.size, 0) if own.quantity == MULTIPLIER and not main.quantity else None
