# %% [markdown]
r"""
# 0 · Start here

**How do you feed a molecule to a neural network?** An image is a grid and a sentence is a sequence,
so both fit into a tensor as they are. A molecule has no first atom and no fixed size, and what
matters is which atom is bonded to which. It is a *graph*, and this course is about transformers
that read graphs.

After this lesson you will be able to

- write a graph down as two tensors,
- let every node gather information from its neighbours, in one line of PyTorch,
- put many graphs into one batch, and
- use the course's exercises, hints and widgets.

**You need** to know PyTorch tensors, and later how to train a network. You need no graph theory and
no chemistry. **It takes** 20 minutes. In a notebook, run each cell with Shift+Enter as you come to
it. On the web site nothing needs to be run: each cell's output is stored below it.

## 1. The course

<!-- slide: Each lesson runs on its own, and says at its top which earlier lessons it needs. -->

The next cell imports from `gtutor`, the small package that comes with the lessons, and draws a map
of the course. `gtutor` draws the figures and checks your answers. You will always see an idea
written out in a cell before you use `gtutor`'s version of it.
"""

# %%
# @title On Colab, this cell installs gtutor. Elsewhere it does nothing.
import importlib.util
import subprocess
import sys


def installed(name):  # a mere folder of that name has no origin
    return getattr(importlib.util.find_spec(name), "origin", None)


if "google.colab" in sys.modules and not installed("gtutor"):
    from pathlib import Path

    from google.colab import files

    how = "Upload gtutor's .whl file. In the course's folder, `pip wheel --no-deps .` builds it."
    if not any(Path().glob("gtutor-*-any.whl")):
        print(how)
        files.upload()
    if not (source := max(Path().glob("gtutor-*-any.whl"), default=None)):
        raise RuntimeError(how)
    needs = ["platformdirs", "safetensors", "ogb==1.3.6", "rdkit"]
    lacking = [need for need in needs if not installed(need.split("==")[0])]
    # With --no-deps nothing of Colab's own is upgraded, so no restart is needed.
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", source, *lacking]
    if (done := subprocess.run(pip, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"Could not install {source}:\n{done.stderr[-2000:]}")
    importlib.invalidate_caches()

# %%
import torch

from gtutor import Graph, batch
from gtutor.doctor import check_setup
from gtutor.exercises import check, hint, quiz, solution, tally
from gtutor.plots import figure
from gtutor.widgets import widget

figure("00.course_map")

# %% [markdown]
r"""
The map shows the suggested order, but not every lesson needs the one before it. Each lesson says at
its top what it needs. It also runs on its own, so you can stop after any lesson and come back
another day.

The next cell checks the installation on the computer that runs it. The lessons use DGL, the Deep
Graph Library, which does not install on every computer. Where DGL is missing, `gtutor` supplies a
stand-in with the same function names and the same results, so the lessons work either way. The data
set of lesson 3, `molhiv`, is optional too: without it, that lesson uses a smaller data set.
"""

# %%
check_setup()

# %% [markdown]
r"""
## 2. How exercises work

An exercise is a function for you to write in a notebook, followed by a call to `check`. The check
runs your function on special cases and on new random inputs. It never stops the notebook, so you
can skip an exercise and come back to it.

The first exercise comes with a wrong answer. A list of arrows is given as two tensors: arrow number
`e` starts at point `src[e]` and ends at point `dst[e]`. The function should count how many arrows
*arrive* at each point. Read the feedback below the cell. In a notebook, fix the function and run
the cell again.

<!-- slide: `check` tests your function, and shows the smallest input on which it fails. If you are stuck, ask for a `hint` or the `solution`. -->
"""


# %%
def count_incoming(src, dst, num_nodes):
    return torch.bincount(src, minlength=num_nodes)


check("00.count_incoming", count_incoming)

# %% [markdown]
r"""
The check recognised the mistake, and showed the smallest input on which the function fails. When
you are stuck, call `hint`. Each call gives one more hint. `solution` shows a complete answer.
"""

# %%
hint("00.count_incoming")

# %%
solution("00.count_incoming")

# %% [markdown]
r"""
## 3. Three tools you will need

Nearly all the code in this course is made of three tensor operations.

<!-- slide: -->

- **Indexing with a tensor** picks rows, in any order and as often as you like.
- **`index_add`** sends rows to positions. It adds row `e` of its input to row `index[e]` of the
  output. Rows that are sent to the same position are summed.
- **`einsum`** names each axis with a letter, multiplies its inputs, and sums over the letters that
  are missing after the `->`.
"""

# %%
x = torch.tensor([10.0, 20.0, 30.0])
index = torch.tensor([2, 0, 2])

print("x[index]  ", x[index])
print("index_add ", torch.zeros(3).index_add(0, index, x))  # 10 and 30 both land in place 2
print("einsum    ", torch.einsum("i,i->", x, x))  # 10·10 + 20·20 + 30·30

# %% [markdown]
r"""
Now try them on matrices. Each docstring gives the task as a loop, and each answer is one line
without a loop. If all three answers pass, you know enough about tensors for the whole course. If an
operation is new to you, the exercise's hints will teach it.
"""


# %%
def pick_rows(x, index):
    """for e in range(len(index)): out[e] = x[index[e]]"""
    raise NotImplementedError


check("00.pick_rows", pick_rows)


# %%
def add_rows(rows, index, n):
    """out = zeros(n, rows.shape[1]); for e in range(len(index)): out[index[e]] += rows[e]"""
    raise NotImplementedError


check("00.add_rows", add_rows)


# %%
def all_dots(a, b):
    """for i in range(len(a)): for j in range(len(b)): out[i, j] = (a[i] * b[j]).sum()"""
    raise NotImplementedError


check("00.all_dots", all_dots)

# %% [markdown]
r"""
## 4. A molecule is an edge list

A graph is a set of **nodes** and a set of **edges** between them. In a molecule the nodes are atoms
and the edges are bonds. Our example is glycine, the smallest amino acid. Chemists write it
`NCC(=O)O`, in a notation called **SMILES**: each letter is an atom, neighbouring letters are
bonded, brackets enclose a branch and `=` is a double bond. N is nitrogen, C is carbon and O is
oxygen. Hydrogens are left out, because their number follows from the other atoms and bonds.

We number the atoms from 0, and store the edges as two tensors, which together are the **edge
list**. Edge `e` runs from its **source** `src[e]` to its **destination** `dst[e]`. An edge has a
direction and a bond does not. Glycine has four bonds, so how many edges will it have?

<!-- slide: Atoms are nodes. Edge `e` runs from its **source** `src[e]` to its **destination** `dst[e]`. A bond has no direction. Glycine has four bonds, so how many edges will it have? -->
"""

# %%
glycine = Graph.from_smiles("NCC(=O)O")
assert glycine.num_edges == 2 * 4

print(glycine)
figure("00.edge_list", glycine)

# %% [markdown]
r"""
It has eight edges, because information should be able to cross a bond both ways. Read the table by
columns: edge e0 runs from atom 0 to atom 1, and e1 runs back. We will call an atom by its element
and its number, so N0 is the nitrogen, and C2 is the carbon with three neighbours.

The same edges can be written as an **adjacency matrix** $A$, in which $A_{ij} = 1$ if there is an
edge from $j$ to $i$, and 0 otherwise. So row $i$ marks the nodes that send an edge to $i$. In every
lesson, the row is the destination and the column is the source.

<!-- slide: In the **adjacency matrix**, $A_{ij} = 1$ if there is an edge from $j$ to $i$. The row is the destination, and the column is the source. -->
"""

# %%
A = torch.zeros(5, 5)
A[glycine.dst, glycine.src] = 1
assert torch.equal(A, glycine.adjacency()) and A.sum() == 8

figure(
    "matrices",
    {"adjacency matrix A": A},
    graph=glycine,
    row=2,
    axes=("source j", "destination i"),
    title="Row C2 lists C2's three neighbours",
)

# %% [markdown]
r"""
The matrix is easy to read, but it wastes memory. It has $N^2$ entries for $N$ atoms, while a
molecule has only about $2N$ edges. So for a large molecule nearly every entry is zero.

A graph also carries **features**: a row of numbers for each node, and a row for each edge. In
molecules, each number stands for a category, such as the element or the kind of bond. The first
column of the node features is the atomic number (the element's place in the periodic table) minus
one.
"""

# %%
print("node features:", list(glycine.node_features.shape))
print("edge features:", list(glycine.edge_features.shape))
print("atomic numbers:", (glycine.node_features[:, 0] + 1).tolist())  # N is 7, C is 6, O is 8

# %% [markdown]
r"""
## 5. One round of message passing

Graph networks are built on one step, called **message passing**.

Every node $i$ holds a vector $h_i$. Each edge carries a copy of its source's vector, a **message**,
and each node adds up the messages that arrive:

$$h'_i = \sum_{j \to i} h_j$$

Here $h'_i$ is the node's new vector, and $j \to i$ means "over the edges from any $j$ to this $i$".
So that you can check the sum by hand, we let $h_i$ be a single number, the atomic number. C2 is
bonded to a carbon (6) and two oxygens (8). What will it hold after one round?

<!-- slide: Let each atom hold its atomic number. C2 is bonded to a carbon (6) and two oxygens (8). What will it hold after one round? -->
"""


# %%
def pass_messages(graph, h):
    messages = h[graph.src]  # [edges]: pick each edge's source
    return torch.zeros_like(h).index_add(0, graph.dst, messages)  # [nodes]: add at its destination


h = glycine.node_features[:, 0] + 1.0
new_h = pass_messages(glycine, h)
assert new_h[2] == 6 + 8 + 8
assert torch.equal(new_h, A @ h)  # the same as multiplying by the adjacency matrix

figure("00.messages", glycine, h, new_h, node=2)

# %% [markdown]
r"""
The two carbons began with the same number and ended with different ones, 13 and 22. Each atom's
number now describes its neighbours.

Now make a graph of your own in a widget. Every widget also works from the keyboard: Tab moves to a
picture, the arrow keys move within it, and Enter clicks. Reset takes you back to the start.

Click two atoms to add or remove a bond between them, and click the background to add a carbon. The
edge list, the matrix and the sums update as you edit. **Add one bond. How many edges, how many
cells of the matrix and how many sums change?** Then try to reach the goal at the top of the widget.
Any graph is allowed, whether or not a chemist could make it.
"""

# %%
widget("00.draw", glycine, target=21)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

A bond is two edges. So it changes two cells, on opposite sides of the diagonal, and the sums at its
two ends. One way to get a sum of 21 is to join C1 to an oxygen, which gives 7 + 6 + 8.

</details>

A node's own number is not in its sum. To include it, we can give each node an edge to itself,
called a **self-loop**.

<!-- slide: A node's own vector is not in its sum. To include it, add a **self-loop**: an edge from the node to itself. -->

More rounds carry information further. The next widget puts a 1 on the atom that you click and 0 on
the others, then passes messages with self-loops. **Start at N0. How many rounds does it take for
the signal to reach the oxygens?** Compare that with the number of bonds between N0 and an oxygen.
"""


# %%
def spread(atom, rounds):
    h = torch.eye(5)[atom]
    for _ in range(rounds):
        h = pass_messages(glycine.add_self_loops(), h)
    return h


assert spread(0, rounds=2)[3] == 0 and spread(0, rounds=3)[3] == 1
widget("00.rounds", glycine, spread)

# %% [markdown]
r"""
It takes three rounds, one for each bond. You may also have seen the numbers grow with every round.
Taking the mean of the messages in place of their sum stops that growth. In your last exercise you
compute that mean. Here `h` has the shape `[nodes, width]`, where `width` is the length of each
node's vector. A node that receives no message should get zeros.
"""


# %%
def neighbour_mean(src, dst, h):
    """out[i] = the mean of h[src[e]] over the edges e with dst[e] == i; zeros if there are none."""
    raise NotImplementedError


check("00.neighbour_mean", neighbour_mean)

# %% [markdown]
r"""
## 6. Many graphs at once

Networks train on batches, but molecules differ in size and so cannot be stacked like images. The
solution is to treat the whole **batch** as one large graph with no edges between its parts. To
build it, we add to each molecule's node numbers the count of all the nodes before that molecule.

<!-- slide: Treat the batch as one large graph with no edges between its parts. Shift each molecule's node numbers by the count of the nodes before it. -->
"""

# %%
ethanol, urea = Graph.from_smiles("CCO"), Graph.from_smiles("NC(=O)N")

src = torch.cat([glycine.src, ethanol.src + 5, urea.src + 5 + 3])
dst = torch.cat([glycine.dst, ethanol.dst + 5, urea.dst + 5 + 3])

together = batch([glycine, ethanol, urea])  # gtutor's version
assert torch.equal(together.src, src) and torch.equal(together.dst, dst)

print(together)
print("graph_id:", together.graph_id.tolist())
figure("00.batch", {"glycine": glycine, "ethanol": ethanol, "urea": urea}, together)

# %% [markdown]
r"""
Outside the three blocks the matrix is zero, so no message can pass from one molecule to another.
`graph_id` records which molecule each node came from. We will need it in lesson 3, to make one
prediction per molecule.

As a result, code written for one graph also works on a batch. The first five numbers below are
glycine's, and they are the same as before.
"""

# %%
result = pass_messages(together, together.node_features[:, 0] + 1.0)
assert torch.equal(result[:5], new_h)
result

# %% [markdown]
r"""
The lessons also have quizzes. Every answer comes with an explanation, so it is worth clicking the
wrong answers too.
"""

# %%
quiz("00.batch")

# %% [markdown]
r"""
## What to remember

- A graph is two lists, `src` and `dst`. A bond is two edges.
- Message passing reads a vector at each edge's `src`, and adds it at the edge's `dst`. Each round
  carries information one edge further.
- A batch is one graph with no edges between its parts.

In a notebook, the last two cells show your progress in this lesson and in the whole course. Your
progress is saved in the file `gtutor-progress.json` beside your notebooks, so it will still be
there tomorrow. (Colab deletes all files when it disconnects.)
"""

# %%
tally("00")

# %%
tally()

# %% [markdown]
r"""
**Next.** In our sum every neighbour counted the same. In [lesson 1](01_sparse_attention.ipynb) each
atom computes a weight for each of its neighbours. That is attention.

**To read on.** Sanchez-Lengeling and others, *A Gentle Introduction to Graph Neural Networks*
(Distill, 2021), covers the same topics in more detail. The name "message passing" was made popular
by Gilmer and others, *Neural Message Passing for Quantum Chemistry* (2017).
"""
