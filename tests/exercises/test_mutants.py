"""Each small change to a solution must fail its check, unless it computes the same."""

import copy

import pytest
import torch

from gtutor import keys
from gtutor.exercises.checker import call_on_copy, judge, same
from gtutor.exercises.exercise import Draw
from gtutor.exercises.lookup import exercises_of
from tests.exercises.mutants import mutants

EXERCISES = {f"{n}.{name}": e for n in keys.lessons() for name, e in exercises_of(n).items()}

# For each reason, a part of each changed line that it excuses.
EQUIVALENT = {
    "two arguments have the same size there": {
        "01.sddmm": ["k.shape[1]"],
        "01.many_heads": ["= k.shape", "= v.shape"],
        "01.edges_as_bias": ["len(dst)"],
        "02.edge_attention": ["len(k)", "len(v)", "k.shape[-1]", "v.shape[-1]", "e.shape[-1]"],
        "04.features_needed": ["q / len(k)", "k / len(q)"],
        "06.joined": ["sq.shape[-1]"],
        "06.lsat_head": ["k.shape[1]", "sq.shape[1]"],
        "08.calibration_error": ["len(labels)"],
        "11.simple_linear": ["len(q)", "len(k)"],
        "13.ridge_by_pairs": ["len(y)"],
        "15.mean_of_samples": ["len(values)"],
    },
    "it is another name for the same axis": {
        "01.edge_softmax": ["scatter_reduce(-1", "index_add(-1"],
        "06.joined": ["dim=1", "q.shape[1]"],
        "08.calibration_error": ["index_add(-1"],
        "09.starts": ["dim=-1"],
        "12.centred": ["index_add(-1"],
        "15.estimated_sum": ["index_add(-1"],
        "15.induced": ["dim=-1"],
    },
    "the sign of the difference is dropped": {
        "02.post_norm": ["(mean - x) ** 2"],
        "04.grid_factors": ["line - rows", "line - cols"],
        "07.paired_noise": ["b - a"],
        "08.calibration_error": ["p - labels"],
        "08.conflicting": ["labels - labels[:, None]"],
        "12.lead_noise": ["mine - theirs"],
        "13.known_error": ["targets[known] - outputs[known]"],
    },
    "a factor changes no order": {"12.honest_error": ["valid.sum"]},
    "the matrix is symmetric, or holds both orders of each pair": {
        "03.safe_laplacian": ["sum(dim=0)"],
        "07.gcn_matrix": ["sum(dim=0)"],
        "10.distance_counts": ["sum(dim=0)"],
        "14.resource_allocation": ["sum(dim=0)"],
        "11.spectral_gap": ["sum(dim=0", "keepdim=False"],
        "08.conflicting": ["differ).any(dim=0)", "labels[:, None] - labels > 0"],
    },
    "the task allows no value that would tell them apart": {
        "03.pairwise_auc": ["labels >= 1"],
        "03.useful_eigenvalues": [">= 0.0001", "> 0.0002"],
        "03.flip_signs": ["positions / signs"],
        "05.worst_excess": ["fill_diagonal_(-1)"],
    },
    "the number is only ever multiplied by zero": {
        "03.safe_laplacian": ["(-0.5), 1.0)"],
        "05.anchor_factors": ["reached, 1.0"],
    },
    "a factor on a whole query cancels": {"06.lsat_head": ["phi_x = torch.exp(x @ W.T"]},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("key", EXERCISES)
def test_every_mutant_that_is_not_equivalent_fails(key):
    exercise = EXERCISES[key]
    excuses = [part for listed in EQUIVALENT.values() for part in listed.get(key, [])]
    changed = list(mutants(exercise.solution))
    assert changed
    for seed in range(3):
        cases = list(exercise.cases(Draw(seed)))
        wanted = [torch.as_tensor(exercise.solution(*copy.deepcopy(case))) for case in cases]
        passing = [
            line
            for line, mutant in changed
            # The first test is only a short cut: `judge` goes on to look for the mistake's name.
            if all(same(call_on_copy(mutant, c)[0], w) for c, w in zip(cases, wanted, strict=True))
            and judge(exercise, mutant, seed).state == "passed"
        ]
        assert [line for line in passing if not any(part in line for part in excuses)] == []
        assert [part for part in excuses if not any(part in line for line in passing)] == []
