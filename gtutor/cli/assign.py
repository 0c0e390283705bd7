"""Write an assignment's notebook for students, or one for each student of a roster."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.table_options import add_encoding


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a1 to a5, or the path of a master of your own")
    add("--out", required=True, type=Path, metavar="DIR")
    add("--roster", type=Path, metavar="FILE.csv", help="a table with an id column")
    add_encoding(parser)


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.master import Master, count_points
    from gtutor.classroom.authoring.notebooks import assign
    from gtutor.classroom.intake.roster import read_roster

    students = (
        [student.id for student in read_roster(args.roster, args.encoding)] if args.roster else None
    )
    master = Master(args.name)
    paths = assign(master, args.out, students)
    what = paths[0] if len(paths) == 1 else f"{len(paths)} notebooks to {args.out}"
    print(
        f"Wrote {what}: {len(master.points)} problems, {count_points(sum(master.points.values()))}"
    )
    return 0
