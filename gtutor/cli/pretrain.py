"""Pre-train a model on molecules with no labels, for `gtutor train --from` and `gtutor embed`."""

import contextlib
import json
import os
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.bar import Bar
from gtutor.cli.run_options import add_run_options
from gtutor.cli.table_options import add_file_options
from gtutor.core.digits import readable

MOST_LINES = 20  # of skipped molecules


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="of molecules; or a name, such as chembl_sample")
    about = "after a kill, the same command goes on where it stopped"
    add("--out", type=Path, required=True, metavar="MODEL", help=about)
    about = "a name, or FILE.py:CLASS; default: gt-large. gt-pretrained starts from its weights"
    add("--model", default="gt-large", metavar="M", help=about)
    add_run_options(parser, usual_epochs="10")
    add_file_options(parser)


def run(args: Namespace) -> int:
    start = time.perf_counter()
    from dataclasses import replace

    from gtutor.cli.changes import Changes
    from gtutor.datasets import read_corpus
    from gtutor.models import build_model
    from gtutor.models.from_file import resolve_model
    from gtutor.training.pretraining import PRETRAINING, check_adjustable, pretrain
    from gtutor.training.resuming import work_folder
    from gtutor.workflow import check_place

    check_place(args.device, args.out)
    name, _ = resolve_model(args.model)
    given = Changes(name, args.set, args.epochs).given
    check_adjustable(recipe := replace(PRETRAINING, **given["recipe"]))
    is_first = int(os.environ.get("RANK", 0)) == 0  # under torchrun, only that process reports
    options = {"smiles": args.smiles, "encoding": args.encoding, "sheet": args.sheet}
    corpus = read_corpus(*args.files, cache=work_folder(args.out), **options)
    bar = Bar(f"pre-training {name}")
    with contextlib.redirect_stdout(sys.stderr), contextlib.closing(bar):
        if is_first:
            print(f"Read {len(corpus):,} different molecules, and skipped {len(corpus.skipped):,}.")
            print("".join(f"Skipped {row}\n" for row in corpus.skipped[:MOST_LINES]), end="")
        model = build_model(name, corpus, seed=args.seed, **given["model"])
        try:
            pretrain(
                corpus,
                model,
                recipe,
                seed=args.seed,
                device=args.device,
                out=args.out,
                callback=bar,
            )
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Give the same command again to go on.") from None
    if not is_first:
        return 0
    seconds = round(time.perf_counter() - start, 1)
    if args.json:
        result = {"molecules": len(corpus), "skipped": corpus.skipped, "model": name}
        result |= {"options": model.options, "recipe": vars(recipe), "seed": args.seed}
        print(json.dumps(result | {"valid": bar.valid, "seconds": seconds}, default=repr))
        return 0
    print(f"{name} on {len(corpus):,} molecules, {seconds:.0f} s")
    print(f"loss on {len(corpus.split['valid']):,} held-out molecules: {readable(bar.valid)}")
    print(f"Saved to {args.out}. Fine-tune it with `gtutor train FILE --from {args.out}`.")
    return 0
