"""Card numbers of several schemes, and the ways in which they are written."""

import re

from hypothesis import strategies as st

SCHEMES = [("4", 16), ("51", 16), ("2221", 16), ("37", 15), ("36", 14), ("62", 19), ("4", 13)]
GROUPINGS = {13: [(4, 4, 5)], 14: [(4, 6, 4)], 15: [(4, 6, 5)], 16: [(4, 4, 4, 4), (6, 6, 4)], 19: [(4, 4, 4, 4, 3)]}
GAPS = [" ", "  ", "-", " - ", "_", ".", "\u00a0", "\u202f"]


def with_check_digit(body):
    doubled = [sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body))]
    return f"{body}{-sum(doubled) % 10}"


@st.composite
def card_numbers(draw):
    prefix, length = draw(st.sampled_from(SCHEMES))
    random = draw(st.randoms(use_true_random=True))
    return with_check_digit(prefix + "".join(random.choices("0123456789", k=length - len(prefix) - 1)))


def all_spellings(number):
    grouped = []
    for sizes in GROUPINGS[len(number)]:
        groups = re.fullmatch("".join(f"(.{{{size}}})" for size in sizes), number).groups()
        grouped += [gap.join(groups) for gap in GAPS]
    return [number, number.zfill(22), f"{number}1229", f"{number}=2912", f"{grouped[0]} 12/29", *grouped]


def spellings(number):
    return st.sampled_from(all_spellings(number))


def shows(number, text):
    """Whether the digits between the issuer's and the last four are there, with whatever lies between them."""
    gap = r"(?:\\u[0-9a-f]{4}|[^\d\n]){0,3}"
    return bool(re.search(gap.join(number[3:-2]), text))
