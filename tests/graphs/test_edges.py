"""Reading graphs, their closure, and held-out edges."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bnglove
from bnglove import read_edges, split_edges, transitive_closure

PLAIN = {("cat", "pet"): 1, ("dog", "pet"): 1, ("pet", "animal"): 1}
WEIGHTED = {("cat", "pet"): 2, ("dog", "pet"): 0.5, ("pet", "animal"): 1}


def listed(edges):
    return {(a, b): weight for a, b, weight in edges.to_table().itertuples(index=False)}


@pytest.mark.parametrize(
    "text",
    [
        "cat\tpet\ndog\tpet\npet\tanimal",
        "\ufeffcat,pet\r\ndog,pet\r\n\r\npet,animal\r\n,\r\n",
        "cat, pet\ndog , pet\npet, animal\n",
        '"cat";"pet"\n"dog";"pet"\n"pet";"animal"\n',
        "  cat   pet \ndog\tpet\npet animal # the top\n",
        "# a graph, of pets\n% 3 edges\ncat pet\n#dog wolf\ndog pet\npet animal\n",
        "source,target\ncat,pet\ndog,pet\npet,animal\n",
        "FromNodeId\tToNodeId\ncat\tpet\ndog\tpet\npet\tanimal\n",
        "parent,child\npet,cat\npet,dog\nanimal,pet\n",
        ",id1,id2\n0,cat,pet\n1,dog,pet\n2,pet,animal\n",
        '"from" "to"\n"1" "cat" "pet"\n"2" "dog" "pet"\n"3" "pet" "animal"\n',
        "edge_id,source,target\n0,cat,pet\n1,dog,pet\n2,pet,animal\n",
        "name,parent\ncat,pet\ndog,pet\npet,animal\nanimal,\n",
        "id,note,parent_id\ncat,a,pet\ndog,b,pet\npet,c,animal\nanimal,d,NA\n",
        '"V1","V2"\ncat,pet\ndog,pet\npet,animal\n',
        ",u,v\n0,cat,pet\n1,dog,pet\n2,pet,animal\n",
        "id,parent_id,depth\ncat,pet,2\ndog,pet,2\npet,animal,1\n",
        "category,parent\ncat,pet\ndog,pet\npet,animal\n",
        "user,friend,start_year,end_year\ncat,pet,1,2\ndog,pet,3,4\npet,animal,5,6\n",
        "source,from,to\nweb,cat,pet\nweb,dog,pet\nbook,pet,animal\n",
        "from,to,year\ncat,pet,1990\ndog,pet,1991\npet,animal,1992\n",
        "cat pet {}\ndog pet {}\npet animal {'colour': 'red'}\n",
    ],
)
def test_lists_as_people_have_them(text, write):
    assert listed(read_edges(write(text), directed=True)) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        "cat pet 2\ndog pet 0,5\npet animal 1\n",
        "cat pet 2,0\ndog pet 0,5\npet animal 1,0\n",
        "from,to,score,weight\ncat,pet,9,2\ndog,pet,9,0.5\npet,animal,9,1\n",
        "sep=;\nfrom;to;weight\ncat;pet;2\ndog;pet;0,5\npet;animal;1\n",
        "Pets, by kind\n\nweight,from,to\n2,cat,pet\n.5,dog,pet\n1,pet,animal\n",
        "0,1,2\ncat,pet,2\ndog,pet,0.5\npet,animal,1\n",
        "cat pet {'weight': np.float64(2.0)}\ndog pet {'weight': 0.5}\npet animal {'weight': 1}\n",
    ],
)
def test_weights(text, write):
    assert listed(read_edges(write(text), directed=True)) == WEIGHTED
    assert listed(read_edges(write(text), directed=True, weighted=False)) == PLAIN


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("cat pet 2\ndog pet .5\npet animal\n", "line 3 has no weight.*get weight 1"),
        ("pet,animal,NA\ncat,pet,2\ndog,pet,.5\n", "line 1 has no weight"),
        ("from,to,weight\npet,animal,n/a\ncat,pet,2\ndog,pet,.5\n", "line 2 has no weight"),
        ("Source,Target,Type,Weight\ncat,pet,A,2\ndog,pet,A,0.5\npet,animal,,\n", "line 4 has no"),
        ("cat pet {'weight': 2, 'a': 'b'}\ndog pet {'weight': 0.5}\npet animal {}\n", "line 3 has"),
        ("a;b;how much\ncat;pet;2\ndog;pet;0,5\npet;animal;1\n", "from column 'how much'"),
        ("from,to,amount_paid\ncat,pet,2\ndog,pet,.5\npet,animal,1\n", "column 'amount_paid'"),
        ("from,to,calls_per_day\ncat,pet,2\ndog,pet,.5\npet,animal,1\n", "'calls_per_day'"),
        ("from,to,age\ncat,pet,2\ndog,pet,.5\npet,animal,1\n", "column 'age'.*columns="),
        (
            "cat pet 1 17\ncat pet 1 18\ndog pet 5e-1 17\npet animal 1 18\n",
            "column 2, and not from 3",
        ),
    ],
)
def test_a_choice_of_weights_is_said(text, said, write):
    with pytest.warns(UserWarning, match=said):
        assert listed(read_edges(write(text), directed=True)) == WEIGHTED
    assert listed(read_edges(write(text), directed=True, weighted=False)) == PLAIN


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("My graph\ncat\tpet\ndog\tpet\npet\tanimal\n", "line 1: 'My graph' is taken for a title"),
        ("My graph\nsource target\ncat pet\ndog pet\npet animal\n", "taken for a title"),
    ],
)
def test_what_is_left_out_is_said(text, said, write):
    with pytest.warns(UserWarning, match=said):
        assert listed(read_edges(write(text), directed=True)) == PLAIN


def test_missing_weights_in_memory_follow_the_same_rule():
    rows = [("cat", "pet", 2), ("dog", "pet", 0.5), ("pet", "animal", None)]
    for source in (rows, pd.DataFrame(rows)):
        with pytest.warns(UserWarning, match="(Edge 2|row 3) has no weight"):
            assert listed(read_edges(source, directed=True)) == WEIGHTED


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 4\n2 1 3\n3 1 2 4\n4 1 3\n",
        "# NetworkX\n1 2 3 4\n2 3\n3 4\n4\n",
        "node,neighbours\n1,2,3,4\n2,3,,\n3,4,,\n",
        "1: 2, 3, 4\n2: 3\n3: 4\n4:\n",
    ],
)
def test_adjacency_lists(text, write):
    expected = dict.fromkeys([("1", "2"), ("1", "3"), ("1", "4"), ("2", "3"), ("3", "4")], 1)
    assert listed(read_edges(write(text), adjacency=True)) == expected
    with pytest.raises(ValueError, match="adjacency=True"):
        read_edges(write(text))


@pytest.mark.parametrize(
    ("writer", "options", "refusal"),
    [
        (nx.write_edgelist, {}, None),
        (nx.write_weighted_edgelist, {}, None),
        (lambda graph, path: nx.write_edgelist(graph, path, delimiter=","), {}, None),
        (lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path), {}, None),
        (nx.write_adjlist, {"adjacency": True}, None),
        (nx.write_adjlist, {}, "adjacency=True"),
        (nx.write_multiline_adjlist, {}, "read_multiline_adjlist"),
        (nx.write_multiline_adjlist, {"adjacency": True}, "read_multiline_adjlist"),
        (nx.write_gml, {}, "what NetworkX reads"),
        (nx.write_pajek, {}, "what NetworkX reads"),
        (nx.write_graphml, {}, "what NetworkX reads"),
        (lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path), {}, "adjacency matrix"),
        (lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)), {}, "adjacency matrix"),
    ],
)
def test_what_networkx_writes(tmp_path, writer, options, refusal):
    graph = nx.karate_club_graph()
    writer(graph, tmp_path / "graph")
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            read_edges(tmp_path / "graph", **options)
        return
    edges = read_edges(tmp_path / "graph", **options)
    assert edges.matrix.nnz == graph.number_of_edges()
    for a, b, weight in graph.edges(data="weight"):
        assert edges[str(a), str(b)] == (1 if options else weight)


def test_names_keep_their_spaces_and_signs(write):
    with pytest.warns(UserWarning, match="taken for an edge"):
        edges = read_edges(write("Route 66\tSt. Louis, MO\n'hood\tC#\n1e3\t007\n"))
    assert edges.words == ["Route 66", "St. Louis, MO", "'hood", "C#", "1e3", "007"]
    assert read_edges(write("New York,Los Angeles\n")).words == ["New York", "Los Angeles"]
    assert read_edges(write("#a #b\n"), comments="").words == ["#a", "#b"]


def test_a_header_is_known_by_its_names_or_by_the_numbers_below(write):
    assert read_edges(write("x y\n1 2\n2 3\n3 4\n")).words == ["1", "2", "3", "4"]
    with pytest.warns(UserWarning, match="taken for an edge.*header=True"):
        assert read_edges(write("x y\na b\n")).words == ["x", "y", "a", "b"]
    assert read_edges(write("x y\na b\n"), header=True).words == ["a", "b"]
    assert read_edges(write("from to\n"), header=False).words == ["from", "to"]


@pytest.mark.parametrize(
    ("text", "said", "n_edges"),
    [
        ("employer,employee\nacme,bob\nacme,eve\n", "taken for a header.*header=False", 2),
        ("start,end\na,b\nb,c\n", "taken for a header", 2),
        ("start end\nend middle\nmiddle start\n", "taken for an edge.*header=True", 3),
        ("source,target\nsource,origin\ntarget,aim\n", "usual names.*for a header", 2),
    ],
)
def test_a_doubtful_first_row_is_said(write, text, said, n_edges):
    with pytest.warns(UserWarning, match=said):
        edges = read_edges(write(text), directed=True)
    assert edges.matrix.nnz == n_edges
    is_header = n_edges == 2
    assert listed(read_edges(write(text), directed=True, header=is_header)) == listed(edges)
    assert read_edges(write(text), directed=True, header=not is_header).matrix.nnz == 5 - n_edges


def test_a_node_may_come_again_far_down(write):
    assert read_edges(write("a b\n" + "c d\n" * 3000 + "a c\n")).words == [*"abcd"]


def test_times_are_no_weights(write):
    rows = "1\t2\t1082040961\n2\t3\t1082155839\n"
    for names in ("# FromNodeId ToNodeId Timestamp", "#user\titem\ttime", "% SRC DST UNIXTS"):
        assert read_edges(write(f"# A graph\n{names}\n{rows}")).matrix.sum() == 2
    assert read_edges(write("# from to weight\n" + rows))["1", "2"] == 1082040961
    with pytest.raises(ValueError, match=r"line 1: '1082040961' could be a time.*weighted=False"):
        read_edges(write(rows))


def test_what_only_looks_like_a_header_or_a_delimiter(write):
    with pytest.warns(UserWarning, match="taken for an edge"):
        assert read_edges(write("n1 n2\nn3 n4\n")).words == ["n1", "n2", "n3", "n4"]
    assert read_edges(write("child parent 5\n"))["child", "parent"] == 5
    assert read_edges(write("Dept 10,Building 2\n")).words == ["Dept 10", "Building 2"]
    assert read_edges(write("a,1 b,2\n"), delimiter=" ").words == ["a,1", "b,2"]


def test_columns_can_be_chosen(write):
    assert listed(read_edges(write("a is b\n"), columns=[0, 2])) == {("a", "b"): 1}
    path = write("w,x,y\n3,a,b\n")
    for source in (path, pd.read_csv(path)):
        assert listed(read_edges(source, columns=["y", "x", "w"])) == {("b", "a"): 3}
        with pytest.raises(ValueError, match="no column is named 'z'"):
            read_edges(source, columns=["y", "z"])
    path = write("id,name,parent\n1,animal,\n2,dog,1\n")
    assert listed(read_edges(path, directed=True, columns=["id", "parent"])) == {("2", "1"): 1}
    with pytest.raises(ValueError, match="need a header"):
        read_edges(path, columns=["id", "parent"], header=False)
    with pytest.raises(ValueError, match="has 3 columns"):
        read_edges(path, columns=[0, 2, 3])
    with pytest.raises(ValueError, match="already gives edges from children"):
        read_edges(write("parent,child\na,b\n"), directed=True, reverse=True)


def test_gaps_in_a_column_of_parents(write):
    path = write(pd.DataFrame({"id": [1, 2, 3], "parent": [None, 1, 2]}).to_csv())
    assert listed(read_edges(pd.read_csv(path), directed=True)) == {("2", "1"): 1, ("3", "2"): 1}
    with pytest.warns(UserWarning, match="both '1' and '1.0'"):
        read_edges(path)
    with pytest.warns(UserWarning, match="a node 'NA'"):
        read_edges(write("a,b\nb,NA\n"))


def test_repeats_add_up_and_both_ways_are_one_edge(write):
    path = write(gzip.compress(b"a b\nb a\nb c\nb c\nc c\nd a\n"), "edges.txt.gz")
    assert listed(read_edges(path)) == {("a", "b"): 1, ("a", "d"): 1, ("b", "c"): 2, ("c", "c"): 1}
    backwards = read_edges(path, directed=True, reverse=True)
    assert (backwards["c", "b"], backwards["b", "c"], backwards["a", "b"]) == (2, 0, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\n# note\nc\nd e\n", "text.txt, line 3: expected two nodes"),
        ("target,weight\nbob,1.5\ncarol,2\n", "a node column is missing"),
        ("source,amount\nbob,1.5\ncarol,2\n", "a node column is missing"),
        ("a: b, c\nb: c\n", "adjacency=True"),
        ("1 2 3\n2 1\n3 1\n", "line 2: this row has 2 cells.*adjacency=True"),
        ("a,b\nc,d\n,e\n", "line 3: expected two nodes"),
        ("a b 1\nc d 2\ne f many\n", "line 3: 'many' is not a weight"),
        ("a\tb\t1\nc\td\t#DIV/0!\n", "line 2: '#DIV/0!' is not a weight"),
        ("id,name,parent\n1,animal,\n2,dog,1\n", "an id or a name"),
        ("a,b,two\nb,d,2\n", "line 1: 'two' is not a weight"),
        ("a b 1\nc d inf\n", "line 2: 'inf' is not a weight"),
        ("a b 1\nc d -2\n", "line 2: the weight '-2' is negative"),
        ("a b 1e999\n", "line 1: '1e999' is not a plain number"),
        ("a b {'weight': 'x'}\n", "line 1: no plain weight"),
        ("from,to\na,b\nc,d,e\n", "line 3: the header names 2 columns"),
        ("from,to,age,cost\na,b,1,2\n", "any of the columns 'age', 'cost'.*columns="),
        ("from,to\n#a,b\nc,d\n", "line 2: .*'#a' could be a node.*comments=''"),
        ("1 2 20210315\n", "could be a time"),
        ("1 2 1082040961000000\n", "could be a time"),
        ("a b\nb\tc\nc\td\nd\ta\n", "line 1: expected two nodes"),
        ("me #cats\n#cats you\n", "line 2: this looks like a comment"),
        ("%%MatrixMarket matrix\n3 3 1\n1 2 1\n", "line 1: .*mmread"),
        ("a b 1\nb a 2\n", r"\('a', 'b'\) has weight 1 and its reverse has 2"),
        ("Source,web\nBy,me\n\nx,y\na,b\nb,c\n", "remove any titles, and pass header=True"),
        ("# nothing\n\n", "has no edges"),
        ("a b\n".encode("utf-16"), "encoding="),
    ],
)
def test_a_faulty_list_names_its_fault(text, message, write):
    with pytest.raises(ValueError, match=message):
        read_edges(write(text))


def test_a_fault_far_down_has_its_line(write):
    with pytest.raises(ValueError, match="line 3002"):
        read_edges(write("# top\n" + "a,b\n" * 3000 + "c\n"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_and_scipy(kind):
    graph = kind()
    graph.add_nodes_from(range(5))
    graph.add_weighted_edges_from([(1, 0, 2), (0, 1, 3), (2, 2, 4), (3, 1, 0.5)])
    matrix = nx.to_scipy_sparse_array(graph)
    expected = matrix if graph.is_directed() else sparse.triu(matrix)
    for edges in (read_edges(graph), read_edges(matrix, directed=graph.is_directed())):
        assert (edges.words, edges.ordered) == (list("01234"), graph.is_directed())
        np.testing.assert_array_equal(edges.matrix.toarray(), expected.toarray())


def test_rows_and_frames():
    rows = [(a, b, weight) for (a, b), weight in WEIGHTED.items()]
    frame = pd.DataFrame(rows, columns=["source", "target", "weight"])
    view = nx.DiGraph([(a, b, {"weight": weight}) for a, b, weight in rows]).edges
    for source in (iter(rows), view, frame, frame[["weight", "target", "source"]]):
        assert listed(read_edges(source, directed=True)) == WEIGHTED
    assert read_edges(np.array([[7, 8], [8, 9], [9, 7]])).words == ["7", "8", "9"]
    for source in (["ab"], [(1.5, 2)], [("a", "b", "c")], {"a": "b"}, np.eye(3), 5):
        with pytest.raises(TypeError):
            read_edges(source)


@pytest.mark.parametrize("seed", range(5))
def test_the_closure_is_that_of_networkx(seed):
    pairs = np.sort(np.random.default_rng(seed).integers(40, size=(70, 2))).astype(str).tolist()
    expected = nx.transitive_closure_dag(nx.DiGraph((a, b) for a, b in pairs if a != b))
    closure = transitive_closure(read_edges(pairs, directed=True))
    assert listed(closure) == dict.fromkeys(expected.edges, 1)


def test_a_cycle_is_shown():
    with pytest.raises(ValueError, match=r"'a' -> 'b' -> 'c' -> 'a'"):
        transitive_closure(
            read_edges([("a", "b"), ("b", "c"), ("c", "a"), ("d", "a")], directed=True)
        )
    with pytest.raises(ValueError, match=r"\(4,981 more\) -> '4999' -> '0'"):
        transitive_closure(read_edges(nx.cycle_graph(5000, nx.DiGraph)))
    with pytest.raises(ValueError, match="directed=True"):
        transitive_closure(read_edges([("a", "b")]))


def test_a_closure_beyond_memory_is_refused():
    with pytest.raises(ValueError, match="closure of 44,999,850,000 edges"):
        transitive_closure(read_edges(sparse.eye_array(300_000, k=1), directed=True))


@pytest.mark.parametrize("directed", [False, True])
def test_a_split_leaves_every_node_an_edge(directed):
    edges = read_edges(nx.gnm_random_graph(100, 300, seed=0, directed=directed))
    training, held_out = split_edges(edges, 0.3, seed=1)
    assert listed(training + held_out) == listed(edges)
    assert held_out.matrix.nnz == 90
    assert listed(held_out) == listed(split_edges(edges, 0.3, seed=1)[1])
    assert listed(held_out) != listed(split_edges(edges, 0.3, seed=2)[1])

    def ends(graph):
        sources, targets = map(set, zip(*listed(graph), strict=True))
        return (sources, targets) if directed else sources | targets

    assert ends(training) == ends(edges)
    with pytest.raises(ValueError, match="only 0 of 5 edges"):
        split_edges(read_edges(nx.star_graph(5)))


def test_the_published_graphs(data_folder):
    folder = data_folder / "data" / "graphs"
    edges = bnglove.read_edges(folder / "ca-GrQc.txt")
    assert (len(edges.words), edges.matrix.sum(), edges.matrix.diagonal().sum()) == (
        5242,
        14496,
        12,
    )
    hypernyms = read_edges(folder / "wordnet_noun_hypernyms.tsv.xz", directed=True)
    assert transitive_closure(hypernyms).matrix.nnz == 743_241
