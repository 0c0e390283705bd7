"""A network from a table of edges and a table of nodes."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from gtutor.cli import main
from gtutor.datasets import link_task
from gtutor.models import build_model
from gtutor.tables import read_network
from gtutor.training import label_propagation, load_model, predict, report

TRIANGLE = {("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")}
NODES = "id,age,town\na,30,Oslo\nb,,Rome\nc,50,oslo\nd,40,Rome\n"
EDGES = "source,target\na,b\nb,c\na,c\nc,d\n"


@pytest.fixture
def network(tmp_path):
    def network(edges, nodes=None, *target, **options):
        (tmp_path / "edges.csv").write_text(edges, encoding="utf-8")
        (tmp_path / "nodes.csv").write_text(nodes or "", encoding="utf-8")
        nodes = nodes and tmp_path / "nodes.csv"
        return read_network(tmp_path / "edges.csv", nodes, *target, **options)

    return network


def edges_of(data):
    graph = data.graph
    rows = zip(graph.src.tolist(), graph.dst.tolist(), graph.edge_features.tolist(), strict=True)
    return {(data.ids[u], data.ids[v]): e for u, v, e in rows}


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "a,b\nb,c\na,c\nc,d\n",
        ",source,target\n0,a,b\n1,b,c\n2,a,c\n3,c,d\n",  # pandas
        '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "a" "c"\n"4" "c" "d"\n',  # R
        "Source,Target,Type,Id,Label\na,b,Undirected,0,\nb,c,Undirected,1,\na,c,Undirected,2,\n"
        "c,d,Undirected,3,\n",  # Gephi
        "# Undirected graph: x.txt\n# Nodes: 4 Edges: 4\n# FromNodeId\tToNodeId\na\tb\nb\tc\na\tc\n"
        "c\td\n",  # SNAP
        "% sym unweighted\n% 4 4 4\na b\nb c\n# one more\na  c\nc d \n",
        "a b {}\nb c {}\na c {}\nc d {}\n",  # networkx
        "\ufeffOur friends;\r\n\r\nFrom;To\r\n a ;b\r\nb;c\r\n;\r\na;c\r\nc;d\r\n",  # a spreadsheet
        "source,target\na,b\nb,c\nsource,target\na,c\nc,d\n",
        "0,1\na,b\nb,c\na,c\nc,d\n",  # pandas, with no names
        "#made by me today\na b\nb c\na c\nc d\n",
        "source,target,2020\na,b,source\nb,c,5\na,c,6\nc,d,7\n",
        "Source,Target,source_type,Start,End\na,b,x,1,2\nb,c,x,1,2\na,c,x,1,2\nc,d,x,1,2\n",
        "from\tto\tnote\n1\ta\tb\t\n2\tb\tc\tx\n3\ta\tc\t\n4\tc\td\t\n",  # R, with gaps
        "target,source\nb,a\nc,b\nc,a\nd,c\n",
        EDGES + "b,a\nc,b\nc,a\nd,c\n",
    ],
)
@pytest.mark.parametrize("nodes", [None, NODES])
def test_each_programs_file_gives_the_same_graph(network, text, nodes):
    data = network(text, nodes)
    assert sorted(data.ids) == list("abcd")
    assert edges_of(data) == {pair: [0] for u, v in TRIANGLE for pair in [(u, v), (v, u)]}
    assert not data.layout.directed


def test_workbooks_are_read(network, tmp_path):
    wanted = network(EDGES, NODES)
    for name in ("edges", "nodes"):
        pd.read_csv(tmp_path / f"{name}.csv").to_excel(tmp_path / f"{name}.xlsx", index=False)
    data = read_network(tmp_path / "edges.xlsx", tmp_path / "nodes.xlsx")
    assert edges_of(data) == edges_of(wanted)
    assert data.graph.node_features.equal(wanted.graph.node_features)


def test_ids_are_text(network):
    data = network("source,target\n007,7\nNA,7\n#tag,New York\n")
    assert data.ids == ("007", "7", "NA", "#tag", "New York")


def test_one_text_spelt_in_two_ways_is_one_id_or_category(network):
    data = network("source,target\nZoe\u0308,b\n", "id,town\nZo\xeb,Oslo.\nb,\uff2fslo\nc,\n```\n")
    assert data.ids == ("Zo\xeb", "b", "c") and data.layout.codings[0].categories == ("oslo",)
    assert "nodes.csv: the nodes on line 4 have no edge." in data.notes


def test_numbers_and_categories_with_gaps(network):
    data = network(EDGES, NODES)
    wanted = [[-1.0, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0], [0, 0, 0, 1]]
    assert data.graph.node_features[:, :4].tolist() == wanted
    assert "Numbers: 'age'\nCategories: 'town'" in data.layout.describe()


@pytest.mark.parametrize(
    "cells", ["1.5;2.25;1000", "1,5;2,25;1000", "1.5;2.25;1,000.0", "1.5;2.25;1e3"]
)
def test_numbers_as_people_write_them(network, cells):
    rows = "".join(f"{n}\t{x}\n" for n, x in zip("abcd", [*cells.split(";"), "NA"], strict=True))
    (coding,) = network(EDGES, f"id\tx\n{rows}").layout.codings
    assert coding.mean == pytest.approx(1003.75 / 3)


def test_names_numberings_and_a_split_are_no_features(network):
    nodes = ",name,x,set,row\n0,a,1.5,train,1\n1,b,2,test,2\n2,c,3,train,3\n3,d,4,test,4\n"
    data = network(EDGES, nodes)
    assert data.layout.id == "name"
    assert [coding.name for coding in data.layout.codings] == ["x"]
    assert "'column 1', 'set', 'row'" in data.notes[-1]


def test_weights_and_directions_arrive(network):
    text = "source,target,weight\na,b,2\nb,a,3\nb,c,\n"
    data = network(text)
    assert data.layout.directed and data.features.directed
    wanted = {("a", "b"): [2, 3], ("b", "a"): [3, 2], ("b", "c"): [1, 0], ("c", "b"): [0, 1]}
    assert edges_of(data) == wanted
    assert "An edge with no weight weighs 1: line 4." in data.notes
    assert edges_of(network(text, directed=False))["b", "a"] == [5]
    assert edges_of(network("a b 2\nb a 2\nb c 0.5\nc b 0.5\n"))["a", "b"] == [2]
    assert edges_of(network("0 1 {'weight': 4}\n1 2 {'weight': 5}\n"))["1", "0"] == [4]
    assert edges_of(network("1,2,\n2,3,5\n3,4,6\n"))["1", "2"] == [1]
    assert edges_of(network("a b 2\na b 2\nb c 1\n"))["b", "a"] == [4]
    assert edges_of(network("from,to,calls\na,b,7\n", weight="calls"))["b", "a"] == [7]
    assert "'calls'. To train" in network("from,to,calls\na,b,7\n").notes[-1]


def test_a_file_may_state_its_directions(network):
    gephi = edges_of(network("Source,Target,Type\na,b,Directed\nb,c,Undirected\n"))
    assert (gephi["a", "b"], gephi["b", "c"]) == ([1, 0], [1, 1])
    assert edges_of(network("# Directed graph (each pair once)\n1\t2\n2\t3\n"))["2", "1"] == [0, 1]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (EDGES + "a,z\n", NODES, "'target' has 'z' on line 6, which is no id in"),
        (EDGES + "A,b\n", NODES, "has 'A' on line 6.*it is not 'a'"),
        ("source,target\n1,2\n7,1\n", "id\n1\n2\n007\n", "'7' on line 3.*not '007'"),
        (EDGES + "a,\n", None, "'target' is empty on line 6"),
        (EDGES, NODES + "b,1,Rome\n", "has 'b' on line 3, and again on line 6"),
        (EDGES, NODES + "Total,120,\n", "line 6: 'Total' has no edge"),
        (EDGES, NODES + ",1,Rome\n", "'id' is empty on line 6"),
        (EDGES, NODES.replace("50", "old"), "has 'old' on line 4.*--censored"),
        (EDGES, NODES.replace("oslo", "Oslo, Norway"), "line 4 has 4 cells"),
        (EDGES, NODES.replace("Oslo", '"Oslo'), "line 2: a quotation mark"),
        (EDGES, NODES.partition("\n")[2], "no header"),
        (EDGES, "name,x\nq,1\n", "No column .* has the edges' ids"),
        (EDGES, "name,boss\na,b\nb,c\nc,d\nd,a\n", "several columns.*--id"),
        ("caller,callee\nann,bob\nbob,eve\n", None, "may be a header, or an edge.*--header"),
        ("user,friend,kind\nann,bob,friend\n", None, "--header"),
        ("person,friend,start_date,end_date\na,b,1,2\n", None, "--ends"),
        ("".join(f"{i},{20 + i},{30 - i}\n" for i in range(12)), None, "--ends"),
        ("BRCA1,MSH2\nTP53,EGFR\nEGFR,KRAS\n", None, "may be a header"),
        ("day,who,whom\n1,a,b\n", None, "--ends"),
        ("1,x,a,b\n1,x,b,c\n", None, "--ends"),
        ("source,target\n1,2.0\n2,3.0\n", None, "'2.0' and '2'"),
        ("source,target\n", None, "no rows"),
        ("a\nb\n", None, "one column"),
    ],
)
def test_what_is_wrong_is_named(network, edges, nodes, message):
    with pytest.raises(ValueError, match=message):
        network(edges, nodes)


def test_the_options_settle_what_is_ambiguous(network):
    text = "caller,callee\nann,bob\nbob,eve\n"
    assert network(text, header=True).ids == ("ann", "bob", "eve")
    assert network(text, ends=("callee", "caller")).ids == ("bob", "ann", "eve")
    assert len(network(text, header=False).ids) == 5
    assert network(text, "name\nann\nbob\neve\n").graph.num_edges == 4
    assert network("1,x,a,b\n1,x,b,c\n", ends=("column 3", "column 4")).ids == ("a", "b", "c")
    assert len(network("user1,user2\nuser3,user4\nuser4,user5\n").ids) == 5
    assert network("0,1\n2,3\n").ids == ("0", "1", "2", "3")
    assert network("0,1\nann,bob\nbob,eve\n", header=True).ids == ("ann", "bob", "eve")
    assert len(network(EDGES, NODES, ignore="age").layout.codings) == 1


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Three clubs of 40, of whom every fourth has no label."""
    monkeypatch.chdir(tmp_path)
    g = nx.planted_partition_graph(3, 40, 0.25, 0.01, seed=0)
    edges = nx.to_pandas_edgelist(nx.relabel_nodes(g, "{:03}".format))
    draw = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": [f"{i:03}" for i in g], "age": draw.normal(40, 9, 120).round(1)})
    nodes["town"] = draw.choice(["Oslo", "Rome", "=1+1"], 120)
    nodes["club"] = ["" if i % 4 == 0 else "xyz"[i // 40] for i in g]
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index=False)
    return edges, nodes


def run(capsys, line):
    assert main(line.split()) == 0
    return capsys.readouterr().out


def test_from_two_files_to_labels_also_for_a_grown_network(files, capsys):
    edges, nodes = files
    said = run(capsys, "train nodes.csv --edges edges.csv --target club --out m --epochs 30")
    for words in ["Ids: 'id'", "commonest class", "model with no edges", "label propagation"]:
        assert words in said
    run(capsys, "predict m nodes.csv --edges edges.csv --out before.csv")
    before = pd.read_csv("before.csv", dtype=str)
    assert list(before)[:5] == ["id", "age", "town", "club", "prediction"]
    assert (before.prediction == list("x" * 40 + "y" * 40 + "z" * 40))[::4].mean() > 0.85
    assert set(before.town) == {"Oslo", "Rome", "'=1+1"}

    new = pd.DataFrame({"id": ["new"], "town": ["Lima"]})
    pd.concat([nodes, new])[["town", "id", "age"]][::-1].to_csv("nodes.csv", index=False)
    friends = pd.DataFrame({"source": "new", "target": ["050", "051", "053", "054"]})
    pd.concat([edges, friends]).to_csv("edges.csv", index=False)
    run(capsys, "predict m nodes.csv --edges edges.csv --out after.csv")
    after = pd.read_csv("after.csv", dtype=str).set_index("id")
    assert after.prediction["new"] == "y"
    assert (after.prediction[before.id].to_numpy() == before.prediction).mean() > 0.97
    model = load_model("m")
    chances = predict(model, read_network("edges.csv", "nodes.csv", like=model).graph)
    assert_close(chances[:, 0], torch.tensor(after["probability of x"].astype(float).tolist()))
    run(capsys, "embed m nodes.csv --edges edges.csv --out vectors.csv")
    assert pd.read_csv("vectors.csv").shape == (121, 3 + 64 + 1)


def test_stand_in_features_do_not_depend_on_the_rows_order(network):
    one = network(EDGES, "id\na\nb\nc\nd\n").graph.node_features
    other = network(EDGES, "id\nd\nc\nb\na\n").graph.node_features
    assert_close(one, other.flip(0), atol=1e-2, rtol=0)


def test_from_one_file_to_links(files, capsys, tmp_path):
    edges, _ = files
    result = json.loads(
        run(capsys, "train --edges edges.csv --links --set steps=20 --out m --json")
    )
    assert result["model"] == "pair-attention" and result["metric"] == "mrr"
    assert 0.08 < result["heuristic"] < 1 and 0.08 < result["test"] < result["hits_at_10"]
    run(capsys, "predict m --edges edges.csv --top 2 --out top.csv")
    top = pd.read_csv("top.csv", dtype=str)
    assert len(top) == 240 and top.merge(edges).empty
    assert (top.source.astype(int) // 40 == top.target.astype(int) // 40).mean() > 0.9

    first, linked = top.iloc[0], edges.iloc[0]
    rows = [f"{first.source},{first.target}", f"{linked.target},{linked.source}", "001,1"]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    run(capsys, "predict m --edges edges.csv --pairs pairs.csv --out scored.csv")
    scored = pd.read_csv("scored.csv", dtype=str, keep_default_na=False)
    assert scored.prediction.tolist() == [first.prediction, "", ""]
    assert scored.reason.tolist() == [
        "",
        "They are linked already.",
        "The network has no node '1'.",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nodes.csv", "--edges"),
        ("train nodes.csv --edges edges.csv", "--target COL"),
        ("train --edges edges.csv --target club", "table of nodes"),
        ("train nodes.csv --edges edges.csv --links --target club", "not for --links"),
        ("train nodes.csv --edges edges.csv --target club --strip-salts", "for molecules"),
        ("train bace --no-directed", "needs --edges"),
        ("train", "Give a data set"),
        ("predict gt-pretrained nodes.csv --edges edges.csv", "gt-pretrained"),
    ],
)
def test_a_wrong_command_says_the_way_out(files, capsys, line, message):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err


def test_label_propagation_reads_only_training_labels(files):
    data = read_network("edges.csv", "nodes.csv", "club")
    found = label_propagation(data)
    assert (found.argmax(1) == torch.arange(120) // 40).float().mean() > 0.9
    data.labels[data.split["test"]] = 0
    assert label_propagation(data).equal(found)


@pytest.mark.parametrize("name", ["gt", "nagphormer"])
def test_directions_reach_the_model(network, name):
    one, other = (
        network(text, NODES, directed=True) for text in (EDGES, EDGES.replace("c,d", "d,c"))
    )
    labelled = network(EDGES, NODES.replace("town", "y"), "y", directed=True)
    model = build_model(name, labelled)
    x = labelled.graph.node_features
    answers = [predict(model, data.graph.replace(node_features=x)) for data in (one, other)]
    assert not torch.allclose(*answers)


def test_neither_links_nor_the_model_with_no_edges_get_numbers_that_were_made_from_edges(files):
    data = read_network("edges.csv", "nodes.csv", "club")
    assert link_task(data).graph.node_features.equal(data.graph.node_features[:, :4])
    scores = report(build_model("gt", data), data).scores
    assert scores["a model with no edges"][0] < 0.6  # the features are noise


def test_a_lone_node_changes_no_other_nodes_features(files, tmp_path):
    before = read_network("edges.csv", "nodes.csv", "club").graph.node_features
    with (tmp_path / "nodes.csv").open("a") as file:
        file.write("999,40,Oslo,\n")
    after = read_network("edges.csv", "nodes.csv", "club").graph.node_features
    assert_close(after[:-1, 4:], before[:, 4:])


def test_a_column_that_counts_the_rows_is_no_feature(files):
    files[1].assign(X=range(1, 121)).to_csv("nodes.csv", index=False)
    assert [x.name for x in read_network("edges.csv", "nodes.csv", "club").layout.codings] == [
        "age",
        "town",
    ]


def test_new_files_are_read_as_the_models_were_or_refused(files, capsys, tmp_path):
    edges = files[0].assign(weight=2.5)
    edges.to_csv("edges.csv", index=False, header=False)
    model = build_model("gt", read_network("edges.csv", "nodes.csv", "club"))
    edges.to_csv("edges.csv")
    assert read_network("edges.csv", "nodes.csv", like=model).layout.weight == "weight"
    with pytest.raises(ValueError, match="reads 'age' as a feature"):
        read_network("edges.csv", "nodes.csv", "age", like=model)
    with pytest.raises(ValueError, match="undirected"):
        read_network("edges.csv", "nodes.csv", directed=True, like=model)
    run(capsys, "train --edges edges.csv --links --set steps=1 --out m")
    (tmp_path / "pairs.csv").write_text("source,target\nq,r\n")
    assert "no node 'q'" in run(capsys, "predict m --edges edges.csv --pairs pairs.csv")
    edges.assign(weight=-1).to_csv("edges.csv")
    with pytest.raises(ValueError, match=r"line 2.*from 0 up"):
        read_network("edges.csv", "nodes.csv", like=model)
