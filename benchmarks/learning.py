"""Time the classification of a whole frame against scikit-learn, and score `auto` on later batches of the gas table.

python benchmarks/learning.py [frame] [gas]      # gas needs HEATLENS_TEST_DATA
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import heatlens
from heatlens.learn import Recipe, Samples, fit

PIXELS, FEATURES, SAMPLES = 640 * 512, 24, 10_000


def timed(work, *arguments, repeats=1):
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = work(*arguments)
        best = min(best, time.perf_counter() - start)
    return result, best


def frame():
    x, y = make_classification(SAMPLES + PIXELS, FEATURES, n_informative=12, n_classes=3, random_state=0)
    x = x.astype(np.float32)
    samples, pixels = Samples(x[:SAMPLES], y[:SAMPLES], classes=("sound", "surface", "subsurface")), x[SAMPLES:]
    pairs = {
        "svm": ({"C": 1.0}, make_pipeline(StandardScaler(), SVC())),
        "knn": ({"k": 5}, make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=-1))),
        "forest": ({}, RandomForestClassifier(n_jobs=-1, random_state=0)),
    }
    print("| Method | scikit-learn (s) | Heatlens (s) | Faster by | Same label |\n|---|--:|--:|--:|--:|")
    for name, (settings, theirs) in pairs.items():
        ours, our_s = timed(fit(samples, Recipe(name, settings)).predict, pixels, repeats=3)
        labels, their_s = timed(theirs.fit(samples.x, samples.y).predict, pixels, repeats=1 if name == "svm" else 3)
        same = 100 * np.mean(ours == labels)
        print(f"| {name} | {their_s:.2f} | {our_s:.2f} | {their_s / our_s:.1f}x | {same:.3f} % |", flush=True)


def gas():
    table = pd.read_csv(Path(os.environ["HEATLENS_TEST_DATA"]) / "tables" / "gas_sensor_drift.csv")
    sensors = table.columns.drop(["batch", "gas", "ppm"])
    defaults = [SVC(), KNeighborsClassifier(), LogisticRegression(max_iter=500)]
    defaults += [RandomForestClassifier(random_state=0), MLPClassifier(random_state=0)]
    print("| Learned from | Scored on | Best scikit-learn default | auto | Training (s) |\n|---|---|--:|--:|--:|")
    for last in (1, 2, 3, 4):
        early, late = table[table.batch <= last], table[table.batch > last]
        options = {"group": "batch", "ignore": "ppm"} if last > 1 else {"ignore": ["batch", "ppm"]}
        model, seconds = timed(lambda early=early, options=options: heatlens.train(early, "gas", **options))
        ours = np.mean(model.predict(late).prediction == late.gas)
        best = max(
            make_pipeline(StandardScaler(), each).fit(early[sensors], early.gas).score(late[sensors], late.gas)
            for each in defaults
        )
        print(
            f"| 1 to {last} | {last + 1} to 5 | {100 * best:.1f} % | {100 * ours:.1f} % | {seconds:.0f} |", flush=True
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # of scikit-learn's defaults
    for part in sys.argv[1:] or ("frame", "gas"):
        {"frame": frame, "gas": gas}[part]()
        print()
