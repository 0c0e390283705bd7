"""What a page computes equals gtutor's on random edits, and what it draws can be read."""

import random
from pathlib import Path

import networkx as nx
import pytest
import torch
from pytest import approx

from gtutor import Graph
from gtutor.anchors import sapd
from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.lessons.l03 import logp
from gtutor.training import predict
from tests.journeys.hands import Pointer
from tools.browser import every_widget, write_page

DATA = every_widget()

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture
def opened(page, tmp_path):
    def open_(module, width=1100, data=None):
        page.set_viewport_size({"width": width, "height": 1000})
        page.goto(write_page(tmp_path / "page.html", module, data or DATA[module]))
        page.locator(".gt").wait_for()
        return Pointer(page.locator(".gt"))

    return open_


def as_graph(network):
    ends = [end for u, v in network.edges for end in (u, v)]
    return Graph(ends, torch.tensor(ends).view(-1, 2).flip(1).flatten().long(), len(network))


def drawn(module, place=None):
    data = DATA[module]
    drawing = data["drawing"] if place is None else data["drawings"][place]
    network = nx.empty_graph(len(drawing["xy"]))
    network.add_edges_from((u, v, {"order": order}) for u, v, order in drawing["edges"])
    nx.set_node_attributes(network, dict(enumerate(drawing["symbols"])), "symbol")
    return network


def toggle(network, u, v):
    (network.remove_edge if network.has_edge(u, v) else network.add_edge)(u, v)


def is_molecule(network):
    valences = {i: logp.VALENCES[symbol] for i, symbol in network.nodes(data="symbol")}
    fits = all(used <= valences[i] for i, used in network.degree(weight="order"))
    return fits and nx.is_connected(network)


@pytest.mark.parametrize("start", range(3))
def test_live_transformer_equals_pytorch_on_random_edits(opened, start):
    module, model, draw = "lessons/l03/live.js", logp.trained(), random.Random(start)
    you, network = opened(module), drawn(module, start)
    you.press(DATA[module]["names"][start])
    made = set()
    while len(made) < 12:  # different molecules; many an edit is refused
        atom, other = draw.sample(list(network), 2)
        element = draw.choice([*"CCCNO", *logp.VALENCES])
        kind, wanted = draw.choice(["make", "attach", "attach", "bond", "remove"]), network.copy()
        you.pick(atom)
        if kind == "make":
            wanted.nodes[atom]["symbol"] = element
            you.press(element, "make")
        elif kind == "attach":
            wanted.add_node(len(network), symbol=element)
            wanted.add_edge(atom, len(network), order=1)
            you.press(element, "attach")
        elif kind == "remove" and len(network) > 3:
            wanted.remove_node(atom)
            wanted = nx.convert_node_labels_to_integers(wanted, ordering="sorted")
            you.press("Remove it")
        elif not network.has_edge(atom, other):
            wanted.add_edge(atom, other, order=1)
            you.press("Bond it to…")
            you.pick(other)
        assert bool(you.root.locator(".gt-problem:not(:empty)").count()) != is_molecule(wanted)
        network = wanted if is_molecule(wanted) else network

        symbols = [network.nodes[i]["symbol"] for i in range(len(network))]
        graph = logp.as_graph(symbols, list(network.edges(data="order")))
        assert you.stat("predicted logP") == approx(predict(model, graph).item(), abs=1e-4)
        query, layer, head = draw.randrange(len(network)), draw.randrange(3), draw.randrange(4)
        you.pick(query)
        you.press(f"layer {layer + 1}, head {head + 1}")
        prepared = model.prepare(graph)
        weights = model.attention_weights(prepared)[layer, :, head] * (prepared.dst == query)
        row = torch.zeros(len(network)).index_add(0, prepared.src, weights)
        assert you.values() == approx(row.tolist(), abs=1e-4)
        assert you.root.evaluate(FAULTS) == []
        made.add(you.stat("predicted logP"))


def test_click_on_a_bond_changes_its_order_as_far_as_the_valences_allow(opened):
    you = opened("lessons/l03/live.js")
    you.press("glycine")
    for text in ["N=CC(=O)O", "N#CC(=O)O", "NCC(=O)O"]:
        you.root.locator('[data-edge="0-1"]').click(force=True)
        wanted = predict(logp.trained(), logp.from_smiles(text)).item()
        assert you.stat("predicted logP") == approx(wanted, abs=1e-4)


@pytest.mark.parametrize("start", [0, 1, 2, 3])  # with ties, and in several pieces
def test_encodings_equal_gtutors_on_random_edits(opened, start):
    module, draw = "lessons/l03/encodings.js", random.Random(start)
    you, network = opened(module), drawn(module, start)
    you.press(DATA[module]["names"][start])
    for _ in range(8):
        step, column = draw.randrange(8), draw.randrange(5)
        you.slide("steps", step)
        you.slide("eigenvector", column)
        graph = as_graph(network)
        assert you.values(0) == approx(random_walk_pe(graph, 8)[:, step].tolist(), abs=1e-5)
        assert you.values(1) == approx(laplacian_pe(graph, 8)[:, column].tolist(), abs=1e-4)
        u, v = draw.sample(list(network), 2)
        toggle(network, u, v)
        you.pick(u, v)


def test_messages_and_reach_equal_networkxs_on_random_edits(opened):
    draw = random.Random(0)
    you, network = opened("lessons/l00/draw.js"), drawn("lessons/l00/draw.js")
    for _ in range(10):
        u, v = draw.sample(range(5), 2)
        toggle(network, u, v)
        you.pick(u, v)
        assert you.values() == (nx.to_numpy_array(network) @ [7, 6, 6, 8, 8]).tolist()
    you, network = opened("lessons/l02/shortcuts.js"), drawn("lessons/l02/shortcuts.js")
    for u, v in draw.sample(sorted(nx.non_edges(network)), 8):
        network.add_edge(u, v)
        you.pick(u, v)
        assert dict(enumerate(you.values())) == nx.shortest_path_length(network, v)
        assert you.stat("layers to connect all pairs") == nx.diameter(network)


def test_detours_equal_gtutors_on_random_pairs(opened):
    you, draw = opened("lessons/l05/detours.js"), random.Random(0)
    for listed in DATA["lessons/l05/detours.js"]["graphs"]:
        network = nx.empty_graph(len(listed["drawing"]["xy"]))
        network.add_edges_from(edge[:2] for edge in listed["drawing"]["edges"])
        you.press(listed["name"])
        for k, anchors in enumerate(listed["anchors"]):
            i, j = draw.sample(list(network), 2)
            you.slide("radius k", k)
            you.pick(i, j)
            assert you.stat("SPD") == nx.shortest_path_length(network, i, j)
            assert you.stat("SAPD") == sapd(as_graph(network), anchors)[i, j]


def test_click_on_the_background_adds_nodes_that_never_overlap_up_to_the_limit(opened):
    you = opened("lessons/l00/draw.js")
    for place in range(6):
        you.root.locator(".gt-blank").click(position={"x": 12 + place, "y": 8}, force=True)
    assert you.stat("nodes") == 10 and "room for 10 nodes" in you.text()
    assert you.root.evaluate(FAULTS) == []


@pytest.mark.parametrize("module", DATA)
def test_nothing_is_clipped_overlapping_or_tiny_from_a_phone_to_a_projector(opened, module):
    for width in (390, 1024, 1920):
        you = opened(module, width)
        assert you.root.evaluate(FAULTS) == [], width
        for button in you.root.locator(".gt-choice").first.locator("button").all()[1:7]:
            button.dispatch_event("click")
            assert you.root.evaluate(FAULTS) == [], (width, button.inner_text())


def test_finger_can_tap_a_node_and_drag_a_handle(browser, tmp_path):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright sends no touches to an ordinary Firefox")
    phone = browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True)
    page, module = phone.new_page(), "lessons/l01/plane.js"
    page.goto(write_page(tmp_path / "page.html", module, DATA[module]))
    page.locator('[data-node="1"]').tap()
    handle = page.locator('[aria-label="query"]')
    assert handle.get_attribute("data-at") == "0,2"
    handle.scroll_into_view_if_needed()
    box, touch = handle.bounding_box(), phone.new_cdp_session(page)
    for kind, down in [("touchStart", 0), ("touchMove", 40), ("touchMove", 90)]:
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2 + down}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert float(handle.get_attribute("data-at").split(",")[1]) < 0.5


def test_label_stays_text(opened):
    module, name = "lessons/l04/rank.js", "</script><img src=x onerror=alert(1)>"
    you = opened(module, data={"biases": [DATA[module]["biases"][0] | {"name": name}]})
    assert name in you.text() and you.page.locator("img").count() == 0


@pytest.mark.filterwarnings("ignore")
def test_colours_equal_networkxs_hashes_on_random_edits(opened):
    you, draw = opened("lessons/l10/refine.js"), random.Random(0)
    networks = [nx.cycle_graph(6), nx.path_graph(6)]
    for _ in range(12):
        side, rounds = draw.randrange(2), draw.randint(1, 5)
        u, v = draw.sample(range(6), 2)
        you.pick(u, v, picture=side)
        toggle(networks[side], u, v)
        you.slide("round", rounds)
        both = nx.disjoint_union(*networks)
        nx.set_node_attributes(both, "A", "start")
        hashes = nx.weisfeiler_lehman_subgraph_hashes(both, node_attr="start", iterations=rounds)
        theirs = [hashes[node][-1] for node in range(12)]
        ours = you.values(0) + you.values(1)
        assert [ours.index(x) for x in ours] == [theirs.index(x) for x in theirs]


@pytest.mark.parametrize("width", [390, 700, 1100])
def test_refinement_shows_each_nodes_colour_and_number_up_to_ten_nodes(opened, width):
    you = opened("lessons/l10/refine.js", width)
    for last in range(5, 9):  # a chain, which shrinks the picture most
        you.pick(last)
        you.root.get_by_role("button", name="Add a node").first.click()
        wanted = [f"{chr(65 + colour)}{i}" for i, colour in enumerate(you.values())]
        shown = you.root.locator("svg:has(.gt-node)").first.locator(".gt-node text")
        assert shown.all_text_contents() == wanted and len(wanted) == last + 2
    assert you.root.evaluate(FAULTS) == []


@pytest.mark.parametrize("module", ["lessons/l00/draw.js", "lessons/l01/plane.js"])
def test_in_jupyterlab_on_a_small_screen_the_result_is_beside_what_is_handled(opened, module):
    root = opened(module, 580).root  # what 1,024 px leave, beside the list of files
    first, second = (panel.bounding_box() for panel in root.locator(".gt-panel").all()[:2])
    assert first["y"] == second["y"] and first["y"] + first["height"] < 560


@pytest.mark.parametrize("width", [390, 700, 1100])
@pytest.mark.parametrize(("graph", "name"), [("zidovudine", "N3"), ("grid", "3")])
def test_node_that_greedys_text_names_is_labelled(opened, width, graph, name):
    you = opened("lessons/l05/greedy.js", width)
    you.press(graph)
    you.point_at(3)
    assert f"{name} holds" in you.text()
    assert name in you.root.locator("svg").first.locator("text").all_text_contents()
