import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bionet
from bionet.experiments.design import parse_variation
from bionet.measures import intervals
from bionet.topology import with_settings

RATES = {"learning.rate": [0.3, 0.9]}


def bal(**settings):
    return with_settings(bionet.read_topology("encoder-bal"), {"training.epochs": 500, **settings})


@pytest.mark.parametrize("name", ["encoder", "xor"])
def test_bundled_topologies_solve_at_least_99_seeds_in_100(name):
    assert bionet.sweep(name, 1000, seed=1).cells.success_rate[0] >= 0.99


def test_a_replicate_depends_on_neither_cores_nor_the_other_replicates_nor_the_other_cells():
    wide = bionet.sweep(bal(), 300, RATES, seed=5, cores=2).replicates
    narrow = bionet.sweep(bal(), 13, {"learning.rate": [0.9]}, seed=5, cores=1).replicates
    shared = wide[(wide.cell == 1) & (wide.replicate < 13)].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        shared.drop(columns="cell"), narrow.drop(columns="cell"), check_exact=True
    )
    assert 0 < narrow.success.sum() < 13


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"training.candidates": 50, "training.test_every": 7},
        {"training.stop": {"measure": "sse", "patience": 3}, "training.test_every": 2},
        {"training.stop": {"measure": "bit_success", "value": 0.9}},
    ],
)
def test_lanes_give_what_each_network_gives_alone_with_a_full_recording(settings, tmp_path):
    graph = bal(**{"training.epochs": 60, "record.features": ["dist_H", "in_triangle"], **settings})
    options = {"seed": 2, "timeline": [0, 5, 40, 100]}
    lanes, alone = (
        bionet.sweep(graph, 9, **options),
        bionet.sweep(graph, 9, runs=tmp_path, **options),
    )
    pd.testing.assert_frame_equal(lanes.replicates, alone.replicates, rtol=1e-12)
    pd.testing.assert_frame_equal(lanes.timeline, alone.timeline, rtol=1e-12)
    rerun = bionet.Simulation(lanes.graph(0), lanes.seed, "compiled", replicate=7).train()
    assert rerun["train"]["sse"] == lanes.replicates.train_sse[7]
    assert bionet.open_recording(tmp_path / "cell0-replicate7.h5").epoch == rerun.epochs


@pytest.mark.parametrize("connect", ["full", {"probability": 0.7}])
def test_networks_that_train_alone_have_their_own_wiring_weights_and_noise(connect, tmp_path):
    graph = with_settings(
        bionet.read_topology("encoder"),
        {"edges.input.hidden.connect": connect, "learning.noise": 0.01, "training.epochs": 5},
    )
    found = bionet.sweep(graph, 4, {"learning.rate": [0.1, 1]}, seed=3, cores=1, runs=tmp_path)
    for row in found.replicates.itertuples():
        alone = bionet.Simulation(found.graph(row.cell), 3, "compiled", replicate=row.replicate)
        assert alone.train()["train"]["sse"] == row.train_sse
    assert found.replicates.train_sse.nunique() == 8


def test_candidates_start_with_hidden_points_on_their_hull_and_far_apart():
    graph = bal(**{"training.epochs": 0, "record.features": ["dist_H", "in_triangle"]})
    plain, chosen = (
        x
        for _, x in bionet.sweep(
            graph, 50, {"training.candidates": [1, 200]}, seed=1
        ).replicates.groupby("cell")
    )
    assert plain.in_triangle.max() == 1 and chosen.in_triangle.max() == 0
    assert chosen.dist_H.min() > plain.dist_H.quantile(0.75)


def test_summaries_keep_failures_beside_the_epochs_and_compare_in_pairs():
    result = bionet.sweep(bal(), 200, RATES, seed=3)
    slow, fast = (rows for _, rows in result.replicates.groupby("cell"))
    cell = result.summary()["cells"][0]
    wilson = stats.binomtest(int(slow.success.sum()), 200).proportion_ci(method="wilson")
    assert cell["interval"] == pytest.approx(list(wilson))
    assert cell["failures"] == (~slow.success).sum() > 100
    assert cell["median_epochs"] == slow.epochs[slow.success].median()
    assert cell["censored_median_epochs"] is None
    assert cell["train"]["accuracy"] == pytest.approx(slow.train_accuracy.mean())
    compared = result.compare("epochs").loc[1]
    paired = stats.ttest_rel(fast.epochs, slow.epochs).confidence_interval()
    assert [compared.low, compared.high] == pytest.approx(list(paired))
    assert result.compare().difference[1] == pytest.approx(
        fast.success.mean() - slow.success.mean()
    )


def test_the_interval_for_paired_successes_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        luck = rng.random(60)
        found = intervals.paired_difference(
            luck < 0.6, np.where(rng.random(60) < 0.7, luck, rng.random(60)) < 0.75
        )
        covered += found.low <= 0.15 <= found.high
    assert 0.93 < covered / 2000 < 0.98


def test_a_replicate_that_diverges_is_counted_and_the_others_go_on():
    graph = bal(
        **{
            "node_defaults.unit": "linear",
            "edge_defaults.init.sigma": 0.5,
            "node_defaults.bias.init.sigma": 0.1,
        }
    )
    result = bionet.sweep(graph, 40, {"learning.rate": [0.01, 5]}, seed=1)
    assert list(result.cells.diverged) == [0, 40]
    assert result.replicates.groupby("cell").train_sse.count().tolist() == [40, 0]


def test_listed_cells_may_differ_in_structure():
    cells = [{}, {"learning.protocol": "two_phase", "learning.rate": 0.6}]
    table = bionet.sweep(bal(), 10, cells=cells, seed=1).cells
    assert table.train_backward_accuracy.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"vary": {"learning.rate": [1, 2]}, "cells": [{"node_defaults.rate": 1}]},
            "overridden everywhere",
        ),
        ({"vary": {"learning.rat": [1]}}, "Did you mean 'rate'"),
        (
            {
                "vary": {"training.epochs": [99, 9]},
                "cells": [{"events": [{"at": {"epoch": 50}, "stop": True}]}],
            },
            "can never fire",
        ),
        ({"vary": {"nodes.input.noise": [0, 1]}}, "input layer is clamped"),
        ({"cells": [{"training.stop": {"measure": "accuracy", "value": 95}}]}, "from 0 to 1"),
        ({"vary": {"learning.rate": 1}}, "list of values"),
        ({"vary": {"learning.rate": [1, -1]}}, "learning.rate"),
        (
            {"vary": {k: range(10**4) for k in ("learning.rate", "learning.hebb", "settling.dt")}},
            "1,000,000,000,000 cells",
        ),
    ],
)
def test_bad_sweeps_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(bionet.BionetError, match=message):
        bionet.sweep(bal(), 10, record=tmp_path / "s.h5", **options)
    assert not list(tmp_path.iterdir())


def test_variations_on_the_command_line():
    assert parse_variation("learning.rate=log:1e-3:10:5")[1] == [0.001, 0.01, 0.1, 1, 10]
    assert parse_variation("learning.rule=chl, generec") == ("learning.rule", ["chl", "generec"])
    assert parse_variation("nodes.a.shape=[2,3],4")[1] == [[2, 3], 4]
    with pytest.raises(bionet.TopologyError, match="FROM:TO:COUNT"):
        parse_variation("learning.rate=log:0:1:5")


def command(*words):
    return [sys.executable, "-m", "bionet", *map(str, words)]


def finished_networks(path):
    try:
        with bionet.open_recording(path) as partial:
            return len(partial.column("cell"))
    except bionet.RecordingError:
        return 0


def test_a_killed_sweep_resumes_to_the_same_results_but_not_on_changed_data(tmp_path):
    path, data = tmp_path / "sweep.h5", tmp_path / "data.npz"
    np.savez(data, input=np.eye(4), output=np.eye(4))
    expected = bionet.sweep(
        bal(**{"training.epochs": 3000}), 2000, RATES, data=data, seed=4
    ).replicates
    words = "--replicates 2000 --vary learning.rate=0.3,0.9 --set training.epochs=3000"
    words += " --seed 4 --cores 1"
    with subprocess.Popen(
        command("sweep", "encoder-bal", *words.split(), "--data", data, "-o", path)
    ) as process:
        while not finished_networks(path) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert 0 < finished_networks(path) < 4000
    with pytest.raises(bionet.DataError, match="not those that this sweep was started with"):
        bionet.resume_sweep(path, {"input": np.eye(4), "output": np.eye(4)[::-1]})
    ran = subprocess.run(command("resume", path, "--json"), capture_output=True, check=True)
    assert [cell["replicates"] for cell in json.loads(ran.stdout)["cells"]] == [2000, 2000]
    pd.testing.assert_frame_equal(
        bionet.open_recording(path).replicates, expected, check_exact=True
    )


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    graph = bal(**{"training.epochs": 2000})
    local = bionet.sweep(graph, 2000, RATES, seed=6).replicates
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        start += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers, killed_at = [subprocess.Popen(start) for _ in range(2)], []

        def kill_one(done, total):
            if done >= total / 4 and not killed_at:
                workers[0].kill()
                killed_at.append(done / total)

        try:
            cluster.wait_for_workers(2, timeout=120)
            remote = bionet.sweep(graph, 2000, RATES, seed=6, scheduler=address, progress=kill_one)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert killed_at[0] < 1
    pd.testing.assert_frame_equal(remote.replicates, local, check_exact=True)


def test_a_bad_number_of_cores_is_refused_before_a_recording_is_replaced(tmp_path):
    (path := tmp_path / "sweep.h5").write_text("mine")
    with pytest.raises(bionet.BionetError, match="cores is a whole number"):
        bionet.sweep(bal(), 2, record=path, overwrite=True, cores=0)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "mine"
