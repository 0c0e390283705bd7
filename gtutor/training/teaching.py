"""More examples for a small table: analogues of its molecules, labelled by a Gaussian process.

The table says nothing of molecules near its own, and there a network's answers vary from run to
run. The analogues teach it the process's smoother answers. The process itself is not kept.
"""

import torch

from gtutor.chemistry.analogues import analogues
from gtutor.datasets import Dataset
from gtutor.datasets.molecules import read_smiles
from gtutor.models import Network
from gtutor.training.gaussian_process import fitted, rows_to_fit, similarities
from gtutor.training.inference import Part, embed

MOST = 8_000  # analogues
RELATIVES = 20
# Of the kernel. Fingerprints alone predict a physical property, such as solubility, badly.
EMBEDDINGS_SHARE = 0.3


def labelled_analogues(model: Network, dataset: Dataset, each: int, seed: int) -> Part | None:
    """`each` for each training molecule, prepared for the model; or None if none can be made."""
    if not dataset.smiles:
        raise ValueError(f"analogues cannot apply, since {dataset.name} has no SMILES.")
    rows = rows_to_fit(dataset, seed)
    smiles = [dataset.smiles[i] for i in rows.tolist()]
    alike = similarities(smiles, smiles)  # [known, known]
    relatives = alike.topk(min(1 + RELATIVES, len(rows))).indices.tolist()
    new = read_smiles(analogues(smiles, relatives, min(MOST, each * len(rows)), seed))
    if not new.smiles:
        return None
    graph = new.graph().select(range(len(new.smiles)))

    z = torch.cat([embed(model, dataset.graph.select(rows)), embed(model, graph)]).double()
    z = z - z[: len(rows)].mean(0)
    products = z @ z[: len(rows)].T  # [known + new, known]
    products /= products.diagonal().mean().clamp(min=1e-12)
    kernel = torch.cat([alike, similarities(new.smiles, smiles)]).double()
    kernel = kernel.lerp_(products, EMBEDDINGS_SHARE).numpy()

    labels = dataset.labels[rows].double()
    log = dataset.task.log
    means, weights = fitted(kernel[: len(rows)], (labels.log10() if log else labels).numpy())
    answers = torch.from_numpy(means + kernel[len(rows) :] @ weights).float()
    answers[:, labels.isnan().all(0)] = torch.nan
    return Part(model.prepare(graph), 10**answers if log else answers, None)
