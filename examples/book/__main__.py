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
    given = parser.parse_args(arguments)
    all_agree = True
    if unknown := sorted(set(given.names) - set(EXAMPLES)):
        parser.error(f"no example is named {unknown[0]!r}")
    for name in given.names or EXAMPLES:
        if needs_files(name) and not given.data:
            print(f"\n{name}: skipped; it needs the book's files, with --data FOLDER")
            continue
        print(f"\n{name}")
        try:
            figures = EXAMPLES[name](given.data) if needs_files(name) else EXAMPLES[name]()
            for figure in figures:
                if figure.agrees:
                    print(f"  {figure.what}")
                else:
                    print(f"  {figure.what}  DIFFERS")
                    all_agree = False
                print(f"    book  {_shown(figure.book)}\n    ours  {_shown(figure.ours)}")
        except InputError as error:
            parser.error(str(error))
    return 0 if all_agree else 1


def _shown(value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return str(round(value, 7) if isinstance(value, float) else value)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
