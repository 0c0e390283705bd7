"""The masters, through the real handing out and grading."""

import base64
import inspect
import json
import re
import zlib
from pathlib import Path

import pytest
import torch

from gtutor import Graph
from gtutor.classroom import Draw, Handout, Problem, codec
from gtutor.cli import main
from gtutor.ops import edge_softmax, sddmm
from tests.classroom import answers as assignment_answers
from tests.classroom.classes import (
    by_student,
    graded,
    hand_in,
    handout,
    lost,
    master,
    run,
    solved,
    with_cell,
)

NAMES = ["a1", "a2", "a3", "a4", "a5", "a6", "a7"]
every_assignment = pytest.mark.parametrize("name", NAMES)
OTHER_ANSWERS = inspect.getsource(assignment_answers)


def problems(name):
    return {key: item for key, item in master(name).items.items() if isinstance(item, Problem)}


@pytest.fixture(scope="module", params=NAMES)
def class_of(request, tmp_path_factory):
    name = request.param
    other = with_cell(handout(name, "other"), OTHER_ANSWERS + assignment_answers.RESULTS[name])
    files = {"solution": solved(name, "solution"), "untouched": handout(name), "other": other}
    load = f"scope = {{}}\nexec({master(name).path.read_text('utf-8')!r}, scope)\n"
    load = load.replace("assignment.verify()", "").replace("if assignment.passed(", "if not (")
    for key, problem in problems(name).items():
        for i, mistake in enumerate(problem._mistakes):
            swap = f"{load}{key} = scope['assignment']._items['{key}']._mistakes[{i}]"
            files[f"{key}.{mistake.__name__}"] = with_cell(solved(name), swap, f"def {key}\\(")
    folder = tmp_path_factory.mktemp(name) / "in"
    rows = graded(name, hand_in(folder, {f"{who}.ipynb": nb for who, nb in files.items()}))
    return name, by_student(rows), folder.parent / "out"


def test_solution_and_other_right_answers_get_full_marks_and_the_untouched_notebook_0(class_of):
    name, rows, _ = class_of
    assert lost(name, rows["solution"]) == lost(name, rows["other"]) == set()
    assert rows["untouched"]["total"] == "0"
    assert {row["status"] for row in rows.values()} == {"ok"}


def test_each_known_mistake_loses_only_its_own_points_and_is_named(class_of):
    name, rows, out = class_of
    for key, problem in problems(name).items():
        assert len(problem._mistakes) >= 2
        for mistake in problem._mistakes:
            student = f"{key}.{mistake.__name__}"
            assert lost(name, rows[student]) == {key}
            page = (out / "grades-feedback" / f"{student}.html").read_text("utf-8")
            assert " ".join(mistake.__doc__.split()[:3]) in re.sub("</?code>", "`", page)
    assert any(float(rows[s][s.split(".")[0]]) > 0 for s in rows if "." in s)  # partial credit


@every_assignment
def test_assignment_has_five_problems_with_partial_credit_and_a_written_question(name):
    assert sum(len(problem._tests) >= 2 for problem in problems(name).values()) >= 5
    assert all(question.rubric for question in master(name).written.values())
    assert master(name).written


@every_assignment
def test_handout_holds_no_solution_hidden_test_or_rubric(name, tmp_path):
    assert main(["assign", name, "--out", str(tmp_path)]) == 0
    notebook = json.loads((tmp_path / f"{name}.ipynb").read_bytes())
    code = "\n".join("".join(cell["source"]) for cell in notebook["cells"])
    data = zlib.decompress(base64.b64decode(re.search("checks='(.*)'", code)[1]))
    everything = code + json.dumps(json.loads(data), ensure_ascii=False) + str(notebook["metadata"])
    regions = re.findall(r"(?s)BEGIN SOLUTION(.*?)# END", master(name).path.read_text("utf-8"))
    secrets = [line.strip() for r in regions for line in r.splitlines() if len(line.strip()) > 25]
    secrets += [line for question in master(name).written.values() for line in question.rubric]
    assert len(secrets) > 12 and [line for line in secrets if line in everything] == []
    shipped = [t for entry in codec.loads(data)["checks"].values() for t in entry.get("trials", [])]
    visible = [(t.name, t.title) for t in master(name).trials("") if not t.hidden]
    assert [(t["name"], t["title"]) for t in shipped] == visible
    assert not any(cell.get("outputs") for cell in notebook["cells"])
    assert "How to submit" in notebook["cells"][-1]["source"][0]


@every_assignment
def test_handout_runs_untouched_and_solved(name, capsys):
    run(handout(name, "ada"))
    assert f"Assignment {name}: 0 of 7 done" in capsys.readouterr().out
    run(solved(name, "ada"))
    printed = capsys.readouterr().out
    assert f"Assignment {name}: 7 of 7 done" in printed and "This cell runs once" not in printed


@every_assignment
def test_students_get_results_of_their_own(name):
    values = [
        [t.expected[0].item() for t in master(name).trials(s) if t.cases is None] for s in "abcdef"
    ]
    assert len({tuple(each) for each in values}) == 6


def test_visible_check_names_the_mistake_and_shows_the_smallest_case(capsys):
    assignment = run(handout("a1"))["assignment"]
    capsys.readouterr()
    assignment.check("softmax_backward", lambda dst, w, d, n: w * (1 - w) * d)
    printed = capsys.readouterr().out
    assert "those terms are missing" in printed and "expected  = [" in printed
    assignment.hint("softmax_backward")
    assert "quotient rule" in capsys.readouterr().out
    assignment.check("most_heard", [1, 2])
    assert "should be one number" in capsys.readouterr().out


def test_backward_passes_equal_autograd_which_students_may_not_use(capsys):
    graph = Draw(0).connected_graph(9, 3)
    q, k = (torch.randn(9, 1, 4, requires_grad=True) for _ in "qk")
    scores = sddmm(graph, q, k) / 2
    weights, d = edge_softmax(graph, scores), torch.randn(graph.num_edges, 1)
    d_scores, *d_qk = torch.autograd.grad(weights, [scores, q, k], d)
    ours = {key: problem._solution for key, problem in problems("a1").items()}
    torch.testing.assert_close(ours["softmax_backward"](graph.dst, weights, d, 9), d_scores)
    got = ours["sddmm_backward"](graph.src, graph.dst, q[:, 0], k[:, 0], d_scores[:, 0])
    torch.testing.assert_close(got, torch.stack(d_qk)[:, :, 0])

    def by_autograd(dst, w, d, n):
        s = w.log()[:, None].requires_grad_()
        return torch.autograd.grad(edge_softmax(Graph(dst, dst, n), s)[:, 0], s, d)[0][:, 0]

    run(handout("a1"))["assignment"].check("softmax_backward", by_autograd)
    assert "to be solved without `autograd`" in capsys.readouterr().out


def test_matrix_of_all_pairs_loses_only_the_points_for_memory(tmp_path):
    dense = "def confused_pairs(d):\n    return (d[:, None] == d).all(2).triu(1).sum()"
    notebook = with_cell(solved("a5"), dense, "def confused_pairs")
    (row,) = graded("a5", hand_in(tmp_path / "in", {"x.ipynb": notebook}))
    assert lost("a5", row) == {"confused_pairs"} and row["confused_pairs"] == "2"


def test_handout_of_format_1_still_runs_with_the_same_data(capsys):
    path = Path(__file__).parents[1] / "fixtures" / "format1_handout.ipynb"
    namespace = {}
    for cell in json.loads(path.read_bytes())["cells"]:
        exec("".join(cell["source"]) * (cell["cell_type"] == "code"), namespace)
    namespace["assignment"].check("double", lambda x: 2 * x)
    assert "double: passed" in capsys.readouterr().out
    # A student's data must not depend on the version of gtutor, Python or torch.
    draw = namespace["assignment"].draw("pinned")
    drawn = [
        draw.floats(3),
        draw.permutation(4),
        draw.integers(9, 3),
        draw.connected_graph(6, 2).src,
    ]
    assert (
        " ".join(f"{x:g}" for x in torch.cat(drawn))
        == "2 -0.2 -1.8 1 0 2 3 6 3 0 0 1 0 2 0 3 2 4 3 5 2 3 3 4"
    )


def test_damaged_stamp_says_what_to_do():
    with pytest.raises(ValueError, match="Copy it again"):
        Handout("a1", student="", edition="", checks="abcd")
