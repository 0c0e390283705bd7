from dataclasses import replace

import numpy as np
import pytest
import torch
from rdkit import Chem, DataStructs
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from sklearn.kernel_ridge import KernelRidge
from torch.testing import assert_close

from gtutor.datasets import Task, load
from gtutor.training import gaussian_process_scores, similarities


@pytest.fixture(scope="module")
def data():
    return load("bace").sample(60, 10, 10)


def test_kernel_equals_rdkits_tanimoto_similarity_of_counts(data):
    morgan = GetMorganGenerator(radius=2, fpSize=4096, includeChirality=True)
    prints = [morgan.GetCountFingerprint(Chem.MolFromSmiles(text)) for text in data.smiles]
    wanted = [DataStructs.BulkTanimotoSimilarity(each, prints) for each in prints[:5]]
    assert_close(similarities(data.smiles[:5], data.smiles), torch.tensor(wanted))


@pytest.mark.parametrize("log", [False, True])
def test_each_target_equals_kernel_ridge_regression_on_its_own_labels(data, log):
    labels = torch.rand(len(data), 3, generator=torch.Generator().manual_seed(0)) + 0.1
    labels[::3, 1] = torch.nan
    task = Task("graph", "regression", ("a", "b", "c"), "mae", log=log)
    got = gaussian_process_scores(replace(data, labels=labels, task=task))
    kernel = similarities(data.smiles, data.smiles).double().numpy()
    for column, y in enumerate((labels.log10() if log else labels).T.numpy()):
        known = [i for i in data.split["train"].tolist() if not np.isnan(y[i])]
        ridge = KernelRidge(alpha=0.1, kernel="precomputed")
        ridge.fit(kernel[np.ix_(known, known)], y[known] - y[known].mean())
        wanted = ridge.predict(kernel[:, known]) + y[known].mean()
        assert got[:, column].numpy() == pytest.approx(10**wanted if log else wanted, abs=1e-4)


def test_classes_get_probabilities_and_new_smiles_what_their_rows_get(data):
    task = Task("graph", "multiclass", ("y",), "accuracy", 3)
    three = replace(data, labels=(torch.arange(len(data)) % 3)[:, None], task=task)
    chances = gaussian_process_scores(three, three.split["train"])
    assert_close(chances.sum(1), torch.ones(60))
    assert (chances.argmax(1) == three.labels[:60, 0]).float().mean() > 0.95
    by_name = gaussian_process_scores(data, data.smiles[70:])
    assert_close(by_name, gaussian_process_scores(data)[70:])
    with pytest.raises(ValueError, match="cannot read"):
        gaussian_process_scores(data, ["C(C"])
