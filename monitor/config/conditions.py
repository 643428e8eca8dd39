"""The syntax of a rule's condition, which is that of SQL's WHERE."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlglot import exp

SCORE = "score"
QUALIFIED_SCORE = "monitor.score"  # for events that have a score of their own


class Reference(NamedTuple):
    """A name in a condition."""

    name: str
    is_quoted: bool
    """Then it is a field of the event, spelt just so."""


@cache
def parse_condition(condition: str) -> "exp.Expr":
    import sqlglot  # a tenth of a second, which a config without conditions need not pay

    try:
        statements = [each for each in sqlglot.parse(condition) if each]
    except sqlglot.ParseError as error:
        place = f" at {error.errors[0]['highlight']!r}" if error.errors else ""
        raise ValueError(f"not a condition in SQL's WHERE syntax{place}") from None
    except sqlglot.TokenError:
        raise ValueError("a quote or a comment is not closed") from None
    except RecursionError:
        raise ValueError("too deeply nested") from None
    if len(statements) != 1:
        raise ValueError("write one condition, and join its parts with AND or OR")
    return statements[0]


def reference_to(column: "exp.Column") -> Reference:
    """A field within an object is written `device.ip`."""
    return Reference(".".join(part.name for part in column.parts), bool(column.this.args.get("quoted")))


def references_in(condition: str) -> list[Reference]:
    """In the order written, without the names of lists."""
    from sqlglot import exp

    columns = parse_condition(condition).find_all(exp.Column, bfs=False)
    return list(dict.fromkeys(reference_to(each) for each in columns if each.arg_key != "field"))
