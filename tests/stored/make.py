"""Made the files in 0.1.0/, and recorded the answers that this release gave for them.

The files stand for what users have stored, so never remake them with later code. This ran as

    PYTHONPATH=<a checkout of commit 02e663b> python tests/stored/make.py
"""

import json
import pickle
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fastclust as fc

if __name__ == "__main__":  # only then is this folder on the path; pytest imports the file too
    import questions as ask


def write_rows():
    rng = np.random.default_rng(0)
    centers = np.array([[0, 0, 20], [20, 0, 0], [0, 30, 0], [-20, -20, -10]])
    rows = pd.DataFrame(centers[np.arange(640) % 4] + rng.normal(size=(640, 3)), columns=["x", "y", "z"])
    rows.assign(weight=rng.uniform(0.5, 3, 640)).round(2).to_csv(ask.FOLDER / "rows.csv", index=False)


def write_checkpoint(name):
    def interrupt(step):
        raise KeyboardInterrupt

    path, is_finished = ask.FOLDER / f"{name}.npz", name.startswith("finished")
    with suppress(KeyboardInterrupt):
        ask.fit_with_checkpoint(name, path, callback=None if is_finished else interrupt)
    with np.load(path) as stored:
        state = dict(stored)
    assert state["converged"].all() == is_finished, (name, state)
    with TemporaryDirectory() as folder:
        answers = ask.ask_checkpoint(name, shutil.copy(path, Path(folder)))

    # At a fixed point of Lloyd's iteration, the answer does not depend on the rule for stopping.
    X, labels = ask.items("dense", slice(None)), np.array(answers["labels"])
    weights = ask.table()["weight"].to_numpy() if ask.CHECKPOINTS[name][1] else np.ones(len(X))
    means = [np.average(X[labels == label], 0, weights[labels == label]) for label in range(4)]
    np.testing.assert_allclose(answers["centers"], means, rtol=1e-12, atol=1e-12)
    assert np.array_equal(labels, np.resize(labels[:4], len(X))), name
    return answers


def estimators():
    """Each is named for its class and variant, and ends with the form of its items."""
    seeded = {"random_state": 0}
    unfitted = {
        "KMeans-dense": fc.KMeans(4, **seeded),
        "KMeans-frame": fc.KMeans(4, **seeded),
        "KMeans-sparse": fc.KMeans(4, **seeded),
        "KMeans-cosine-float32": fc.KMeans(4, metric="cosine", **seeded),
        "KMeans-partial_fit-dense": fc.KMeans(4, **seeded),
        "AgglomerativeClustering-dense": fc.AgglomerativeClustering(4),
        "BisectingKMeans-dense": fc.BisectingKMeans(4, **seeded),
        "BisectingKMeans-sparse": fc.BisectingKMeans(4, **seeded),
        "BisectingKMeans-cosine-float32": fc.BisectingKMeans(4, metric="cosine", **seeded),
        "KMedoids-dense": fc.KMedoids(4, metric="manhattan", **seeded),
        "KMedoids-sparse": fc.KMedoids(4, **seeded),
        "KMedoids-words": fc.KMedoids(2, metric="levenshtein", **seeded),
        "KMedoids-sets": fc.KMedoids(2, metric="jaccard", **seeded),
        "KMedoids-distances": fc.KMedoids(4, metric="precomputed", **seeded),
        "DensityRatioClustering-dense": fc.DensityRatioClustering(**seeded),
        "DensityRatioClustering-marginal-dense": fc.DensityRatioClustering(background="marginal", **seeded),
        "FeatureScaler-zscore-dense": fc.FeatureScaler(),
        "FeatureScaler-minmax-dense": fc.FeatureScaler("minmax"),
        "FeatureScaler-max-sparse": fc.FeatureScaler("max"),
        "FeatureScaler-robust-levels": fc.FeatureScaler("robust", {"x": 2, "size": 1}, {"size": ask.SIZES}),
    }
    for name, model in unfitted.items():
        model.fit(ask.items(name.split("-")[-1], ask.FITTED))
        if "partial_fit" in name:
            model.partial_fit(ask.items("dense", slice(100, 140)))
        yield name, model


def results():
    X, labels = ask.items("dense", slice(0, 40)), np.arange(40) % 4
    sets = [set(word) for word in ask.WORDS]
    roads = fc.graph.Digraph.from_edges(["a", "b", "c", "a"], ["b", "c", "a", "c"], [1, 2, 3, 5])
    roads.add_edge("c", "d", 4)
    ring = fc.graph.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 0], [1, 2, 3, 9])
    degrees = fc.powerlaw.distribution(1.0, 8, 3)
    return {
        "kmeans": fc.kmeans(X, 4, rng=0),
        "kmeans_plusplus": fc.kmeans_plusplus(X, 4, rng=0),
        "assign": fc.assign(X, X[:4]),
        "nearest_neighbors": fc.nearest_neighbors(X, k=2),
        "pairs_within": fc.pairs_within(X, 1.0),
        "diameter": fc.diameter(X),
        "divisive": fc.divisive(X, 4, rng=0),
        "divisive by medoids": fc.divisive(ask.WORDS, 3, metric="levenshtein", rng=0),
        "kmedoids": fc.kmedoids(X, 4, rng=0),
        "density_ratio": fc.density_ratio(X, rng=0),
        "choose_k": fc.choose_k(X, range(2, 6), rng=0),
        "stability": fc.stability(X, 4, n_runs=5, rng=0),
        "summarize": fc.summarize(X, labels),
        "profile": fc.profile(X[:, 0], labels, name="x", rng=0),
        "verify": fc.verify("reference", data=X[:8]),
        "similar_pairs": fc.lsh.similar_pairs(sets, 0.6),
        "distribution": degrees,
        "edges": fc.powerlaw.edges(degrees, rng=0),
        "fit": fc.powerlaw.fit(1.3, 100, 300),
        "fit_tail": fc.powerlaw.fit_tail(np.random.default_rng(0).zipf(2.2, 300)),
        "Digraph": roads,
        "Graph": ring,
        "shortest_path": fc.graph.shortest_path(ring, 0, 3),
        "tour": fc.graph.tour(ring, rng=0),
    }


def stored(value, name):
    """`value`, once it has been through its file."""
    path = ask.FOLDER / f"{name}.pickle"
    path.write_bytes(pickle.dumps(value, protocol=4))
    return pickle.loads(path.read_bytes())


def main():
    ask.FOLDER.mkdir()
    write_rows()
    options = "-k", 4, "--seed", 0, "--columns", "x,y,z", "--model", ask.FOLDER / "model.json"
    ask.run_command("kmeans", ask.FOLDER / "rows.csv", *options)
    answers = {
        "model": ask.ask_model(),
        "checkpoints": {name: write_checkpoint(name) for name in ask.CHECKPOINTS},
        "estimators": {
            name: ask.ask_estimator(stored(model, name), name.split("-")[-1]) for name, model in estimators()
        },
        "results": {name: ask.ask_result(result) for name, result in stored(results(), "results").items()},
    }
    (ask.FOLDER / "answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
