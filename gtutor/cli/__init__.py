"""The `gtutor` command: argument parsing and printing, and nothing else."""

import argparse
import io
import sys

from gtutor import __version__
from gtutor.cli import (
    assign,
    autograder,
    compare,
    course,
    doctor,
    embed,
    grade,
    lab,
    lecture,
    predict,
    pretrain,
    progress,
    train,
)

__all__ = ["main"]


def main(argv: list[str] | None = None) -> int:
    """Run the command whose words after `gtutor` are `argv`. By default they are `sys.argv`'s.

    Returns 0 on success, 2 after one message on a user's mistake, and 130 after Ctrl-C. Words that
    cannot be parsed raise SystemExit, as does `--help`.

    >>> main(["train", "no-such-data"])  # the message, on stderr, lists the data sets
    2
    """
    parser = argparse.ArgumentParser(prog="gtutor", description="A course on graph transformers.")
    parser.add_argument("--version", action="version", version=f"gtutor {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (
        lab,
        progress,
        doctor,
        train,
        predict,
        pretrain,
        embed,
        compare,
        course,
        lecture,
        assign,
        grade,
        autograder,
    ):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, redirected output lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args)
    except Exception as error:
        model_files = sys.modules.get("gtutor.models.from_file")  # loaded if such code can have run
        in_users_code = model_files and model_files.blame(error)
        if not in_users_code and not isinstance(error, ValueError | OSError):
            raise
        print(f"gtutor: {in_users_code or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interruption:
        print(f"gtutor: interrupted. {interruption}".strip(), file=sys.stderr)
        return 130
