"""Make the rows that the stored tables lack. To remake a row or a table, first delete it."""

import argparse
from pathlib import Path

from experiments.runner import RESULTS, TABLES, fill

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"default: {', '.join(TABLES)}")
    parser.add_argument("--workers", type=int, default=2, help="each takes a core; default: 2")
    parser.add_argument("--out", type=Path, default=RESULTS, help="default: data/results")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}; choose {', '.join(TABLES)}")
    args.out.mkdir(parents=True, exist_ok=True)
    for table in args.tables or TABLES:
        fill(table, args.out, args.workers)
