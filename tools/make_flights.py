"""Make data/flights/ from OpenFlights' airports.dat and routes.dat, in the folder that you name."""

import sys
from pathlib import Path

import pandas as pd

from gtutor.datasets import example_network

# The first word of an airport's time zone. The few in the Arctic and the other oceans get none.
REGIONS = {name: name for name in ("Africa", "America", "Asia", "Europe")}
REGIONS |= {"Australia": "Oceania", "Pacific": "Oceania"}


def main(folder: Path) -> None:
    options = {"header": None, "na_values": ["\\N"], "keep_default_na": False}
    airports = pd.read_csv(folder / "airports.dat", index_col=0, **options)
    routes = pd.read_csv(folder / "routes.dat", **options)[[3, 5]]
    routes = routes[routes.isin(airports.index).all(axis=1) & (routes[3] != routes[5])]
    airports = airports[airports.index.isin(routes.stack())]
    codes = airports[4].fillna(airports[5])  # IATA's, or else ICAO's
    nodes = {
        "id": codes,
        "city": airports[2],
        "region": airports[11].str.split("/").str[0].map(REGIONS),
        "latitude": airports[6].round(2),
        "longitude": airports[7].round(2),
    }
    pairs = sorted({tuple(sorted(codes[list(route)])) for route in routes.itertuples(index=False)})
    tables = (
        pd.DataFrame(pairs, columns=["source", "target"]),
        pd.DataFrame(nodes).sort_values("id"),
    )
    for table, path in zip(tables, example_network(), strict=True):
        table.to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
