"""How long each widget takes to redraw after a control has moved.

Each move is made five times. "slowest move" is the largest of the moves' medians.
"""

import statistics
import sys
from pathlib import Path

from _timing import Row, main, summary

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # for tools/

from tools.build_lessons import sources
from tools.drive_widgets import drive, panels_of


def measure(quick: bool) -> list[Row]:
    rows = []
    for source in sources()[: 2 if quick else None]:
        for key, panel in panels_of(source).items():
            rounds = [
                [seconds for moves in drive(panel).values() for _, seconds in moves]
                for _ in range(1 if quick else 5)
            ]
            worst = max(statistics.median(move) for move in zip(*rounds, strict=True))
            every = [seconds for moves in rounds for seconds in moves]
            rows.append({"widget": key, **summary(every), "slowest move": round(1000 * worst, 1)})
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
