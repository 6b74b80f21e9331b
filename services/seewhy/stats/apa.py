"""Numbers as APA style prints them."""

from collections.abc import Callable


def number(value: float, digits: int = 2) -> str:
    text = f"{value:.{digits}f}"
    return text.lstrip("-") if float(text) == 0 else text


def measure(value: float) -> str:
    """A value in the data's units, which keeps two significant digits however small."""
    return number(value) if value == 0 or abs(value) >= 0.1 else f"{value:#.2g}"


def bounded(value: float, digits: int = 2) -> str:
    """A value that cannot pass 1 has no leading zero."""
    text = number(value, digits)
    return text.replace("0.", ".", 1) if abs(float(text)) < 1 else text


def share(value: float) -> str:
    """A p value or an effect's share of variance, with its sign: "= .007" or "< .001"."""
    if value < 0.001:
        return "< .001"
    return "> .999" if value > 0.999 else f"= {bounded(value, 3)}"


def degrees(df: float) -> str:
    return number(df).removesuffix(".00")


def interval(
    low: float, high: float, coverage: float, style: Callable[[float], str] = measure
) -> str:
    return f"{100 * coverage:.12g}% CI [{style(low)}, {style(high)}]"


def listing(names: list[str]) -> str:
    """Such as "a", "a and b" or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def level(alpha: float) -> str:
    return f"α = {f'{alpha:g}'.removeprefix('0')}"
