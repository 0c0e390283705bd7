"""The result tables in data/results, which `tools/make_results.py` writes."""

import pandas as pd

from gtutor._files import shipped

FORMAT_VERSION = 1


def load_results(name: str) -> pd.DataFrame:
    """A table of experiments that take too long to run in a lesson, such as "lesson03_runs"."""
    tables = {path.stem: path for path in sorted((shipped("data") / "results").glob("*.csv"))}
    if name not in tables:
        raise ValueError(f"There is no result table {name!r}. Choose {', '.join(tables)}.")
    table = pd.read_csv(tables[name])
    if (table["format_version"] > FORMAT_VERSION).any():
        raise ValueError(f"{tables[name]} was written by a newer gtutor. Update gtutor to read it.")
    return table.drop(columns="format_version")
