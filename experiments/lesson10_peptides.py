"""Models that differ in how far an atom can see. None has an encoding, which would see further."""

from experiments.common import forest, grid, load, trained
from experiments.runner import Row
from gtutor.models import build_model
from gtutor.training import Recipe

ARMS: dict[str, tuple[str, Row]] = {
    "MLP": ("mlp", {"layers": 2}),
    "GINE, 2 layers": ("gine", {"layers": 2, "encoding": "none"}),
    "GINE, 6 layers": ("gine", {"layers": 6, "encoding": "none"}),
    "GPS, 2 layers": ("gps", {"layers": 2, "encoding": "none"}),
}
RECIPE = Recipe(epochs=20, batch_size=32, learning_rate=0.004, muon=True, validate_every=1000)


def jobs(done: list[Row]) -> list[Row]:
    return grid(arm=[*ARMS, "forest"], seed=range(2))


def row(arm: str, seed: int) -> Row:
    data = load("peptides_func")
    if arm == "forest":
        return {"model": arm} | forest(data, seed)
    name, options = ARMS[arm]
    model = build_model(name, data, seed=seed, width=64, dropout=0.0, **options)
    return {"model": name} | trained(model, data, seed, RECIPE)
