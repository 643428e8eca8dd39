"""Prints the book's figures beside ours: python -m examples.book [--data FOLDER] [EXAMPLE...]"""

import argparse
import sys
from pathlib import Path

from examples.book import EXAMPLES, needs_files
from monitor import InputError


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.book", description="The book's figures beside ours.")
    parser.add_argument("names", nargs="*", metavar="EXAMPLE", help=f"all by default: {', '.join(EXAMPLES)}")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the book's files, such as bankloan.xls")
    given, differences = parser.parse_args(arguments), 0
    if unknown := sorted(set(given.names) - set(EXAMPLES)):
        parser.error(f"no example is named {unknown[0]!r}")
    for name in given.names or EXAMPLES:
        if needs_files(name) and not given.data:
            print(f"\n{name}: skipped; it needs the book's files, with --data FOLDER")
            continue
        print(f"\n{name}")
        try:
            for figure in EXAMPLES[name](*[given.data] * needs_files(name)):
                differences += not figure.agrees
                print(f"  {figure.what}{'' if figure.agrees else '  DIFFERS'}")
                print(f"    book  {_shown(figure.book)}\n    ours  {_shown(figure.ours)}")
        except InputError as error:
            parser.error(str(error))
    return int(differences > 0)


def _shown(value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return str(round(value, 7) if isinstance(value, float) else value)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
