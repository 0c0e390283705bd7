"""Write slides for a lesson, and a notebook of just its headings, figures and widgets."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help="a number, or the path of a notebook")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="FILE.ipynb for the notebook with the slides beside it, or FILE.html for the slides "
        "alone; default: NAME_lecture.ipynb",
    )


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.lecture import lecture_notebook, read_lesson, write_new
    from gtutor.classroom.slides.deck import deck

    name, cells = read_lesson(args.lesson)
    out = args.out or Path(f"{name}_lecture.ipynb")
    only_slides = out.suffix.lower() == ".html"
    if not only_slides:
        write_new(out, lecture_notebook(cells))
        print(f"Wrote {out}. Run all its cells to get live widgets.")
    slides = out if only_slides else out.with_suffix(".html")
    try:
        write_new(slides, deck(cells))
    except ValueError as error:
        if only_slides:
            raise
        print(f"Wrote no slides. {error}", file=sys.stderr)
    else:
        print(f"Wrote {slides}. Open it in a browser, and press S for the speaker's notes.")
    return 0
