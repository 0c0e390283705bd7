"""Write a score so that a small one keeps its digits."""


def readable(value: float, digits: int = 3) -> str:
    """So many decimals, or below 0.1 so many significant digits.

    >>> readable(0.77), readable(0.0000021437)
    ('0.770', '2.14e-06')
    """
    return f"{value:#.{digits}g}" if 0 < abs(value) < 0.1 else f"{value:.{digits}f}"
