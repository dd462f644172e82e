"""emergent's weight files: made up here, the course's own, and beside the Go program."""

import copy
import gzip
import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from networks import all_weights, chain, graph_of

from bionet import Simulation
from bionet.errors import PartialLoadWarning, RecordingError

POOLED = [0, 1, 4, 5, 2, 3, 6, 7]
"""Our number for each of emergent's units of Hid, which is two pools of 2 × 2 side by side."""


def network(**settings):
    nodes = {
        "In": {"shape": 3, "role": "input"},
        "Hid": {"shape": [2, 4], "pools": [1, 2]},
        "Out": {"shape": 2, "role": "output"},
    }
    edges = [("In", "Hid", {}), ("Hid", "Out", {"feedback": "free"})]
    return graph_of(nodes, edges, node_defaults={"unit": "leabra"}, **settings)


def weight(sender, receiver):
    return (10 * sender + receiver + 1) / 100


def path_from(name, senders, receivers):
    rows = [
        {"Ri": j, "N": senders, "Si": [*range(senders)]}
        | {"Wt": [weight(i, j) for i in range(senders)]}
        for j in range(receivers)
    ]
    return {"From": name, "MetaData": {"GScale": "1"}, "Rs": rows}


def document():
    paths = {"In": None, "Hid": [path_from("Out", 2, 8), path_from("In", 3, 8)]}
    paths["Out"] = [path_from("Hid", 8, 2)]
    layers = [
        {"Layer": name, "MetaData": {"ActMAvg": "0.9", "ActPAvg": f"0.{n}"}, "Paths": paths[name]}
        for n, name in enumerate(paths, 3)
    ]
    return {"Network": "", "Layers": layers}


def as_cpp(found, bias=0):
    lines = ["<Fmt TEXT>", "<Name Demo>", "<Epoch 3>"]
    for layer in found["Layers"]:
        lines += [f"<Lay {layer['Layer']}>", f"<acts_p_avg {layer['MetaData']['ActPAvg']}>", "<Ug>"]
        for unit in range(len(layer["Paths"][0]["Rs"]) if layer["Paths"] else 3):
            lines += [f"<UgUn {unit} >", "<Un>", str(bias)]
            for k, path in enumerate(layer["Paths"] or ()):
                row = path["Rs"][unit]
                lines += [f"<Cg {k} {('Fm', 'From')[k]}:{path['From']}>", f"<Cn {row['N']}>"]
                lines += [f"{i} {w}{' 1' * k}" for i, w in zip(row["Si"], row["Wt"], strict=True)]
                lines += ["</Cn>", "</Cg>"]
            lines += ["</Un>", "</UgUn>"]
        lines += ["</Ug>", "</Lay>"]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def fresh():
    return Simulation(network(), 1, "compiled")


@pytest.fixture
def sim(fresh):
    return copy.deepcopy(fresh)


def state_of(sim):
    return all_weights(sim) | {x: sim.variable(x, "average_activity") for x in ("In", "Hid", "Out")}


JSON, CPP = json.dumps(document(), indent=1), as_cpp(document())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.wts", JSON.encode()),
        ("a.WTS.GZ", gzip.compress(JSON.encode())),
        ("a.wts", JSON.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.wts", JSON.replace("Paths", "Prjns").replace("Hid", "HID").encode()),
        ("a.wts", CPP.encode()),
        ("a.wts.gz", gzip.compress(CPP.replace("\n", "\r\n").encode())),
    ],
    ids=["json", "gzip", "windows", "older", "cpp", "cpp-gzip"],
)
def test_every_form_gives_the_same_network(sim, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert sim.load_weights(tmp_path / name) == []
    theirs = weight(np.c_[:8], np.r_[:8])
    np.testing.assert_allclose(sim.weights("In", "Hid")[:, POOLED], theirs[:3], atol=1e-6)
    np.testing.assert_allclose(sim.weights("Out", "Hid")[:, POOLED], theirs[:2], atol=1e-6)
    np.testing.assert_allclose(sim.weights("Hid", "Out")[POOLED], theirs[:, :2], atol=1e-6)
    averages = [sim.variable(x, "average_activity") for x in ("In", "Hid", "Out")]
    assert averages == pytest.approx([0.3, 0.4, 0.5])


def changed(layer, **keys):
    found = document()
    found["Layers"][layer] |= keys
    return json.dumps(found).encode()


def with_row(**keys):
    path = path_from("Hid", 8, 2)
    path["Rs"][1] |= keys
    return changed(2, Paths=[path])


REFUSED = {
    "only the file has a layer 'Output'. Did you mean 'Out'": changed(2, Layer="Output"),
    "lists layer Out more than once": changed(0, Layer="out"),
    "layer Out has 2 units here.* reach 3": changed(2, Paths=[path_from("Hid", 8, 3)]),
    "layer Hid has 8 units here.* reach 7": changed(2, Paths=[path_from("Hid", 7, 2)]),
    "layer Out has 1 path from In in the file, and none": changed(2, Paths=[path_from("In", 3, 2)]),
    "layer Out has 2 paths from Hid": changed(2, Paths=[path_from("Hid", 8, 2)] * 2),
    "into layer Out.* 15 in common": with_row(Si=[0, 0, 2, 3, 4, 5, 6, 7]),
    "into layer Out, the file lists 9": with_row(N=1, Si=[0], Wt=[0.5]),
    r"layer Out: Paths\[0\].Rs\[1\].Si\[0\] is -1": with_row(Si=[-1] * 8),
    "layer Out: .*Ri is 1000000000000000000000": with_row(Ri=10**21),
    "layer Out: from Hid, unit 1 has 8 senders and 1 weights": with_row(Wt=[0.5]),
    r"layer Out: .* is nan.* \[0, 1\]": with_row(Wt=[np.nan] * 8),
    r"layer Out: .* is 1.5.* \[0, 1\]": with_row(Wt=[1.5] * 8),
    r"layer Out: .* is -0.1.* \[0, 1\]": with_row(Wt=[-0.1] * 8),
    "layer In: MetaData.ActPAvg is 'NaN'": changed(0, MetaData={"ActPAvg": "NaN"}),
    r"layer Out: Paths\[0\].From is missing": changed(2, Paths=[{}]),
    "not a whole weight file.*line": JSON[:-40].encode(),
    "not a whole weight file.*recursion": b"[" * 10**6,
    "is empty": b"",
    "lists no `Layers`": b"[1]",
    "lists no weights": b'{"Layers": [{"Layer": "In"}]}',
    "not UTF-8 text": gzip.compress(JSON.encode()),
    "ends within layer Out": CPP.removesuffix("</Lay>").encode(),
    "line 32 of layer Hid": CPP.replace("0 0.01", "0 0,01").encode(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_and_changes_nothing(fresh, tmp_path, message):
    (tmp_path / "bad.wts").write_bytes(REFUSED[message])
    before = state_of(fresh)
    with pytest.raises(RecordingError, match=message):
        fresh.load_weights(tmp_path / "bad.wts")
    np.testing.assert_equal(state_of(fresh), before)
    assert fresh.has_initial_weights


def test_gzip_that_is_cut_short_or_huge_or_missing(fresh, tmp_path):
    path = tmp_path / "bad.wts.gz"
    with pytest.raises(RecordingError, match="cannot read"):
        fresh.load_weights(path)
    for content, message in {
        gzip.compress(JSON.encode())[:-20]: "not a whole gzip file",
        JSON.encode(): "not a whole gzip file",
        gzip.compress(b" " * 10**7) * 1000: "more than 32 MB",
    }.items():
        path.write_bytes(content)
        with pytest.raises(RecordingError, match=message):
            fresh.load_weights(path)


def test_what_a_file_lacks_or_has_besides_is_said(sim, tmp_path):
    found, before = document(), sim.weights("Hid", "Out")
    del found["Layers"][2]
    (path := tmp_path / "a.wts").write_text(as_cpp(found, bias=0.3))
    with pytest.warns(PartialLoadWarning, match="(?s)Not loaded: Hid -> Out.*biases of In, Hid"):
        sim.load_weights(path)
    np.testing.assert_array_equal(sim.weights("Hid", "Out"), before)
    with pytest.raises(RecordingError, match="no epoch to choose"):
        sim.load_weights(path, "best")


def test_tied_weights_refuse_two_directions_that_differ(tmp_path):
    (path := tmp_path / "a.wts").write_text(JSON)
    graph = network()
    graph.edges["Hid", "Out"]["feedback"] = "tied"
    with pytest.raises(RecordingError, match="tied here"):
        Simulation(graph, engine="compiled").load_weights(path)


def test_the_two_forms_of_the_courses_faces_agree(real_data):
    nodes = {"input": {"shape": [16, 16], "role": "input"}}
    sizes = {"emotion": 2, "gender": 2, "identity": 10}
    nodes |= {name: {"shape": size, "role": "output"} for name, size in sizes.items()}
    edges = [("input", name, {"feedback": "free"}) for name in sizes]
    sim = Simulation(graph_of(nodes, edges, node_defaults={"unit": "leabra"}), engine="compiled")
    with pytest.warns(PartialLoadWarning, match="biases"):
        sim.load_weights(real_data / "course/FaceNetworkCpp.wts")
    older = all_weights(sim)
    assert older["emotion", "input"][:, 1] == pytest.approx([0.426771, 0.470354], abs=1e-6)
    assert sim.load_weights(real_data / "course/ch3/faces/faces.wts") == []
    for ends, matrix in all_weights(sim).items():
        np.testing.assert_allclose(matrix, older[ends], atol=6e-5)


@pytest.mark.parametrize("name", ["a.wts", "a.wts.gz"])
def test_a_saved_file_loads_again_and_is_not_replaced(sim, fresh, tmp_path, name):
    sim.learn({"In": [1, 0, 1], "Out": [1, 0]})
    sim.learn({"In": [1, 1, 0], "Out": [0, 1]})
    sim.save(path := tmp_path / name)
    with pytest.raises(RecordingError, match="exists already"):
        fresh.save(path)
    other = Simulation(network(), 2, "compiled")
    assert other.load_weights(path) == []
    for key, values in state_of(sim).items():
        np.testing.assert_allclose(state_of(other)[key], values, atol=1e-6)
    fresh.save(path, overwrite=True)


def test_what_the_format_cannot_hold_is_refused_or_said(sim, tmp_path):
    path, other = tmp_path / "a.wts", Simulation(chain(2, 2), 1, "compiled")
    other.set_bias("output", 1)
    with pytest.raises(RecordingError, match="biases of layer output"):
        other.save(path)
    other.set_bias("output", 0)
    other.set_weights("input", "output", -np.ones((2, 2)))
    with pytest.raises(RecordingError, match="input -> output has others"):
        other.save(path)
    assert not list(tmp_path.iterdir())
    sim.do(lesion={"layer": "Hid", "fraction": 0.5})
    with pytest.warns(UserWarning, match="(?s)only weights.*`lesion`"):
        sim.save(path)


def four_dimensional():
    graph = network()
    graph.nodes["In"].update({"shape": [4, 6], "pools": [2, 2]})
    graph.nodes["Hid"].update({"shape": [4, 4], "pools": [2, 2]})
    graph.edges["In", "Hid"]["connect"] = {"window": [3, 4], "stride": [1, 2]}
    # Inhibition lags, since so few units would otherwise oscillate, which magnifies Go's rounding.
    inhibition = {"kind": "fffb", "lag": 3}
    graph.nodes["Hid"]["inhibition"] = inhibition | {"pool_gain": 1.8, "pool_lag": 3}
    graph.nodes["Out"]["inhibition"] = inhibition
    return graph


@pytest.mark.parametrize("trained", ["here", "there"])
@pytest.mark.parametrize("name", ["a.wts", "a.wts.gz"])
def test_go_and_we_answer_alike_with_each_others_weights(go, tmp_path, trained, name):
    random, path = np.random.default_rng(0), tmp_path / name
    patterns = [{"In": 1.0 * (random.random((4, 6)) < 0.4), "Out": x} for x in np.eye(2)] * 10
    sim, other = (Simulation(four_dimensional(), seed, "compiled") for seed in (1, 2))
    # Go's network has other weights, and makes its paths in another order.
    reordered = replace(sim.plan, projections=sim.plan.projections[::-1])
    with go(reordered, other.engine.weights()) as theirs:
        if trained == "here":
            for pattern in patterns:
                sim.learn(pattern)
            sim.save(path)
            theirs.ask("open", File=str(path))
        else:
            for pattern in patterns:
                theirs.trial(pattern, [])
            theirs.ask("save", File=str(path))
            theirs.ask("open", File=str(path))  # it wrote only 4 digits
            sim.load_weights(path)
        assert sim.variable("In", "average_activity") > 0.25
        for pattern in patterns[:2]:
            found = theirs.trial(pattern, ["Act", "Ge"], learn=False)
            trace = sim.settle({"In": pattern["In"]}, trace=True).trace
            for layer in ("Hid", "Out"):
                ours = trace[layer].reshape(75, -1)
                np.testing.assert_allclose(ours, found[layer, "Act"][:75], atol=1e-4)
                assert ours.max() > 0.3  # so that this is no comparison of silence
            harmony = sum((found[x, "Act"] * found[x, "Ge"]).sum(1) for x in ("In", "Hid", "Out"))
            np.testing.assert_allclose(sim.harmony(trace), harmony[:75] / 42, atol=1e-4)


def test_the_courses_v1_has_two_lateral_paths_and_scales(real_data, tmp_path):
    graph = nx.MultiDiGraph(node_defaults={"unit": "leabra"})
    graph.add_nodes_from(["LGNon", "LGNoff"], shape=[12, 12], role="input")
    graph.add_node("V1", shape=[14, 14])
    graph.add_edges_from([("LGNon", "V1"), ("LGNoff", "V1")])
    graph.add_edge("V1", "V1", connect={"radius": 4, "wrap": True, "scale": {"sigma": 0.75}})
    graph.add_edge("V1", "V1", "inhibition", into="g_i")
    sim, path = Simulation(graph, 1, "compiled"), real_data / "course/ch6/v1rf/v1rf_rec2.wts.gz"
    assert sim.load_weights(path) == []
    assert np.count_nonzero(sim.weights("V1", "V1")) == 196 * 68
    assert sim.weights("V1", "V1").max() == pytest.approx(0.84)
    assert np.count_nonzero(sim.weights("V1", "V1", "inhibition")) > 196 * 68
    with pytest.warns(UserWarning, match="into V1 in this order: from LGNon, LGNoff, V1, V1"):
        sim.save(again := tmp_path / "again.wts.gz")
    theirs, ours = (
        json.loads(gzip.decompress(x.read_bytes()))["Layers"][2]["Paths"] for x in (path, again)
    )
    for one, other in zip(theirs, ours, strict=True):
        for key in ("Si", "Wt"):
            rows = ([row[key] for row in each["Rs"]] for each in (one, other))
            np.testing.assert_allclose(*rows, atol=1e-4)
