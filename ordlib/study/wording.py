"""Two small rules that several parts of the study side share."""


def rounded(value: float, digits: int) -> str:
    """To so many significant digits, written out as 39,400 and not as 3.94e+04."""
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def mostly_numbers(n_distinct: int, n_words: int) -> bool:
    """Whether a text column is likelier to be damaged numbers than a set of categories."""
    return n_distinct - n_words > min(n_words, 10)
