import pytest
import torch

from gtutor import keys
from gtutor.exercises import check, feedback, hint, progress, quiz, solution, tally
from gtutor.exercises.checker import judge
from gtutor.exercises.exercise import any_dgl
from gtutor.exercises.lookup import exercises_of, quizzes_of
from gtutor.widgets.explorable import View
from tests.lessons.answers import ANSWERS
from tools.build_lessons import published


def everything(entries_of):
    return {
        f"{lesson}.{name}": entry
        for lesson in keys.lessons()
        for name, entry in entries_of(lesson).items()
    }


EXERCISES, QUIZZES = everything(exercises_of), everything(quizzes_of)
MISTAKES = {f"{key}-{m.__name__}": (key, m) for key, e in EXERCISES.items() for m in e.mistakes}
SEEDS = range(4)


@pytest.fixture(autouse=True)
def _new_kernel():
    progress._in_memory.clear()


def untouched(*args):
    raise NotImplementedError


@pytest.mark.parametrize("key", EXERCISES)
def test_solution_and_a_different_right_answer_pass(key):
    is_draft = key[:2] not in [source.name[:2] for source in published()]
    for seed in SEEDS:
        for answer in [EXERCISES[key].solution, *([] if is_draft else [ANSWERS[key]])]:
            verdict = judge(EXERCISES[key], answer, seed)
            assert verdict.state == "passed", verdict


@pytest.mark.parametrize("name", MISTAKES)
def test_known_mistake_fails_with_its_own_message(name):
    key, mistake = MISTAKES[name]
    for seed in SEEDS:
        verdict = judge(EXERCISES[key], lambda *args: mistake(*args), seed)
        assert verdict.state == "not yet right"
        assert verdict.message == " ".join(mistake.__doc__.split())


@pytest.mark.parametrize("key", EXERCISES)
def test_every_kind_of_feedback_can_be_shown(key, capsys):
    assert len(EXERCISES[key].mistakes) >= 2
    check(key, untouched)
    assert "not attempted" in capsys.readouterr().out
    check(key, EXERCISES[key].mistakes[0])
    assert "The smallest case that fails" in capsys.readouterr().out
    hint(key)
    assert EXERCISES[key].hints[0] in capsys.readouterr().out


@pytest.mark.parametrize("key", EXERCISES)
def test_shown_solution_runs_in_a_lesson_and_passes(key, capsys):
    solution(key)
    lesson = {"torch": torch, "dgl": any_dgl()}
    exec(capsys.readouterr().out.split("\n", 1)[1], lesson)
    assert judge(EXERCISES[key], lesson[key[3:]]).state == "passed"


def test_mistake_is_recognised_however_it_is_written():
    def by_source(src, dst, scores, num_nodes):
        out = torch.zeros(len(src))
        for node in range(num_nodes):
            out[src == node] = scores[src == node].softmax(0)
        return out

    assert "outgoing edges" in judge(EXERCISES["01.edge_softmax"], by_source).message


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda a, b: None, "returned None"),
        (lambda a, b: "text", "returned a str"),
        (lambda a, b: a[0], "has shape [2], but should have [2, 2]"),
        (lambda a, b: a @ b.T / 0, "NaN or infinity"),
        (lambda a, b: (a @ b.T) ** 3, "the numbers are not"),
        (lambda a, b: a @ b.T + 1, "too large by 1"),
        (lambda a, b: a @ b.T / 4, "0.25 times the right ones"),
        (lambda a, b: a @ b.T / (1 + len(a)), "one factor, which differs from case to case"),
        (lambda a, b: -a @ b.T, "wrong sign"),
        (lambda a, b: 0 * a @ b.T, "All your numbers are 0"),
        (lambda a, b: (a @ b.T).flip(1), "right numbers, in the wrong places"),
        (lambda a, b: torch.cat([a[:-1], 0 * a[-1:]]) @ b.T, "Only the last row"),
        (lambda a, b: print("<debug>") or 1 / 0, "Your function printed:\n<debug>"),
        (lambda a, b: a.nothing, "raised AttributeError at `(lambda a, b: a.nothing"),
        (lambda a: a, "raised TypeError"),
        (lambda a, b: exit(), "raised SystemExit"),
        (torch.ones(2), "Pass the function itself"),
    ],
)
def test_other_wrong_answers_are_described_and_never_raise(answer, message, capsys):
    check("00.all_dots", answer)
    assert message in capsys.readouterr().out


@pytest.mark.parametrize(("factor", "message"), [(0.25, "0.25 times"), (-1, "wrong sign")])
def test_a_factor_is_seen_even_where_a_sum_cancels_but_for_rounding(factor, message):
    for seed in range(50):  # about one draw in 25 has such a sum
        verdict = judge(EXERCISES["00.all_dots"], lambda a, b: factor * a @ b.T, seed)
        assert message in verdict.message


@pytest.mark.parametrize(
    ("key", "answer", "message"),
    [
        ("05.anchor_factors", lambda d, c: (c * d).exp(), "gradient of c is NaN"),
        ("05.anchor_factors", lambda d, c: (c * d).exp().where(d < 99, 0), "gradient of c is NaN"),
        ("05.anchor_factors", lambda d, c: (c.item() * d).exp(), "no gradient reaches c"),
        ("05.anchor_factors", lambda d, c: torch.tensor(c.numpy() * d.numpy()).exp(), "raised"),
        (
            "05.softmin_linear",
            lambda x, y, v, u: (x @ y.T * (u @ u.T)).log().softmax(1) @ v,
            "all pairs",
        ),
        (
            "04.safe_attention",
            lambda x, y, v: (x[:, None] + y).double().logsumexp(2).softmax(1) @ v.double(),
            "all pairs",
        ),
    ],
)
def test_right_numbers_are_not_enough_where_the_task_asks_for_more(key, answer, message, capsys):
    check(key, answer)
    printed = capsys.readouterr().out
    assert "not yet right" in printed and "numbers are right" in printed and message in printed


DIM = 2


def test_variable_borrowed_from_the_notebook_is_named():
    verdict = judge(EXERCISES["01.sddmm"], lambda s, d, q, k: (q[d] * k[s]).sum(1) / DIM**0.5)
    assert verdict.message.startswith("Your function reads `DIM` from the notebook")


def test_loop_passes_with_a_remark_where_the_task_is_to_avoid_it():
    exercise = EXERCISES["00.add_rows"]
    assert "Python loop" in judge(exercise, ANSWERS["00.add_rows"]).message
    assert "Python loop" not in judge(exercise, exercise.solution).message


def test_graph_with_no_edges_is_shown_only_if_nothing_else_fails():
    exercise = EXERCISES["01.spmm"]
    assert len(judge(exercise, lambda s, d, w, v: v.sum(2)).inputs["src"]) == 1
    only_empty = judge(exercise, lambda s, d, w, v: exercise.solution(s, d, w, v) + 0 * w.max())
    assert len(only_empty.inputs["src"]) == 0


def test_smallest_failing_case_is_shown_with_a_picture(monkeypatch):
    shown = []
    monkeypatch.setattr(feedback, "show", shown.append)
    check("00.all_dots", lambda a, b: print("<b>") or -a @ b.T)
    assert "[[1., 2.]" in shown[0]["text/plain"]
    assert "<img" in shown[0]["text/html"] and "&lt;b&gt;" in shown[0]["text/html"]


def test_cases_are_fresh_each_time_and_leave_torchs_generator_alone():
    seen, state = [], torch.get_rng_state()
    for _ in range(2):
        check("00.all_dots", lambda a, b: seen.append(a.tolist()) or torch.rand(1))
    assert seen[1:16] != seen[17:] and torch.equal(state, torch.get_rng_state())


def test_hints_come_one_at_a_time(capsys):
    first, second = EXERCISES["01.spmm"].hints
    hint("01.spmm")
    assert second not in capsys.readouterr().out
    hint("01.spmm")
    hint("01.spmm")
    assert capsys.readouterr().out.count(f"Hint 2 of 2\n{first}\n{second}") == 2


@pytest.mark.parametrize("key", QUIZZES)
def test_quiz_explains_every_answer_and_counts_in_the_tally(key, monkeypatch, capsys):
    views, right = [], QUIZZES[key].right
    monkeypatch.setattr(View, "show", lambda view, forms: views.append(view))
    quiz(key)
    (view,) = views
    assert len({why for _, why in view.data["options"]}) == len(view.data["options"]) >= 3
    wrong = [choice for choice in range(len(view.data["options"])) if choice != right]
    for choice, done in [*((each, 0) for each in wrong), (right, 1), (wrong[0], 1)]:
        view._reply(view, {"id": "", "question": {"choice": choice}}, [])
        tally(key[:2])
        assert f": {done} of" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        ("04.grid_factors", lambda out, *_: out.T, "transpose"),
        ("05.softmin_linear", lambda out, *_: out.T, "transpose"),
        ("00.neighbour_mean", lambda out, src, dst, h: out + lonely(dst, h), "no incoming edges"),
        ("01.spmm", lambda out, src, dst, w, v: out + v * lonely(dst, v), "no incoming edges"),
        ("07.examples_needed", lambda out, *_: 3 * out, "3 times the right ones"),
        ("07.paired_noise", lambda out, *_: out**2 + 1, "the numbers are not"),
    ],
)
def test_what_can_be_seen_in_an_unknown_mistake_is_said(key, spoil, message):
    exercise = EXERCISES[key]
    for seed in SEEDS:
        verdict = judge(exercise, lambda *args: spoil(exercise.solution(*args), *args), seed)
        assert message in verdict.message


def lonely(dst, h):
    return (dst.bincount(minlength=len(h)) == 0)[:, None]


def test_tally_follows_the_latest_check(capsys):
    for answer, done in [(ANSWERS["00.all_dots"], 1), (lambda a, b: a, 0)]:
        check("00.all_dots", answer)
        tally("00")
        assert f"Lesson 00: {done} of 6 done" in capsys.readouterr().out


def test_unknown_keys_list_the_known_ones():
    with pytest.raises(ValueError, match=r"01\.sddmm"):
        check("01.sdmm", untouched)
    with pytest.raises(ValueError, match="Choose '00'"):
        tally(1)
