"""Write an assignment's notebook for students, or one for each student of a roster."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.table_options import add_encoding


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a1 to a7, or the path of a master of your own")
    add("--out", required=True, type=Path, metavar="DIR")
    add(
        "--roster",
        type=Path,
        metavar="FILE.csv",
        help="the platform's grade book, or a table with an id column",
    )
    add_encoding(parser)


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.master import Master, count_points
    from gtutor.classroom.authoring.notebooks import assign, files_fit_inside, missing_pictures
    from gtutor.classroom.intake.roster import read_roster

    roster = read_roster(args.roster, args.encoding) if args.roster else None
    students = [student.id for student in roster.students] if roster else None
    master = Master(args.name)
    paths = assign(master, args.out, students)
    what = paths[0] if len(paths) == 1 else f"{len(paths)} notebooks to {args.out}"
    problems = "1 problem" if len(master.points) == 1 else f"{len(master.points)} problems"
    print(f"Wrote {what}: {problems}, {count_points(sum(master.points.values()))}")
    if master.files:
        how = "Inside each notebook" if files_fit_inside(master) else "To hand out beside them"
        print(f"{how}: {', '.join(master.files)}")
    for name in missing_pictures(master):
        print(f"The picture {name} is not beside the master, so students lack it.", file=sys.stderr)
    return 0
