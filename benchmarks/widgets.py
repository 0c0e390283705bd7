"""How long each widget takes to redraw after a control has moved."""

import sys
from pathlib import Path

from _timing import Row, main, summary

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # for tools/

from tools.build_lessons import sources
from tools.drive_widgets import drive, panels_of


def measure(quick: bool) -> list[Row]:
    return [
        {"widget": key, **summary([s for moves in drive(panel).values() for _, s in moves])}
        for source in sources()[: 2 if quick else None]
        for key, panel in panels_of(source).items()
    ]


if __name__ == "__main__":
    main(__doc__, measure)
