"""Differentiate SciPy's functions, and compare with finite differences."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from tools import sections

from . import page, survey
from .cases import CASES

PAGE = sections.DOCS / "scipy.md"


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m conformance.derivatives",
        description=__doc__,
        epilog="The exit status is 1 if a derivative is silently wrong, or a function has no case.",
    )
    parser.add_argument("words", nargs="*", help="run only the cases with one in their name")
    parser.add_argument("--write", action="store_true", help=f"publish in docs/{PAGE.name}")
    args = parser.parse_args(argv)
    keys = [key for key in CASES if not args.words or any(word in key for word in args.words)]
    if not keys or (args.write and args.words):
        parser.error("--write needs all the cases" if keys else f"no case has any of {args.words}")
    rows = survey.run(keys)
    for row in rows:
        if row.verdict not in ("right", "compiled"):
            print(f"{row.key}: {', '.join(row.by_argument)}")
    counts = Counter(survey.by_function(rows).values())
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(survey.VERDICTS)))
    if missing := survey.uncovered():
        print(f"Without a case: {', '.join(missing)}")
    if args.write:
        sections.write(PAGE, f"{parser.prog} --write", page.markdown(rows))
    return 1 if missing or any(row.is_silently_wrong for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
