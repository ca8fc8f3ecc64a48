"""Time the learning commands, a whole frame and the features of decays; and score `auto` on drifting gas sensors.

python benchmarks/learning.py [commands] [frame] [decays] [gas]      # gas needs HEATLENS_TEST_DATA
"""

import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import scipy.fft
from measuring import best_seconds, command_seconds, header, row, say, timed
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import heatlens
from heatlens.features import decays as features
from heatlens.learn import Recipe, Samples, fit

PIXELS, FEATURES, SAMPLES = 640 * 512, 24, 10_000
ROWS = (1000, 1_000_000)
START = """
import joblib, pandas as pd
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
x = pd.read_csv("rows.csv", engine="pyarrow")
y, x = x.pop("state").factorize()[0], x.to_numpy()
"""
COMMANDS = {  # each with the plainest script that does its job
    "train rows.csv --target state --method logistic --no-report --out m": """
model = make_pipeline(StandardScaler(), LogisticRegression())
cross_val_score(model, x, y)
joblib.dump(model.fit(x, y), "theirs")""",
    "predict m rows.csv --out p.csv": """
shares = joblib.load("theirs").predict_proba(x)
pd.DataFrame(shares).assign(prediction=shares.argmax(axis=1)).to_csv("p.csv")""",
    "compare rows.csv --target state --method naive-bayes,gaussian-bayes --out c.csv": """
for model in (GaussianNB(), LinearDiscriminantAnalysis("lsqr")):
    cross_val_score(make_pipeline(StandardScaler(), model), x, y)""",
    "cluster rows.csv --ignore state -k 3 --out c.csv": """
pd.Series(KMeans(3).fit_predict(scale(x))).to_csv("c.csv")""",
}


def commands():
    header("Command", "Rows", "Heatlens, s", "A script, s", "Speed", "The script's start and reading, s")
    for count in ROWS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            x, y = make_classification(count, 20, n_informative=10, n_classes=3, random_state=1)
            table = pd.DataFrame(x.round(4)).add_prefix("sensor_").assign(state=np.array(["sound", "hole", "mark"])[y])
            pyarrow.csv.write_csv(pyarrow.table(table), "rows.csv")
            reading = script_seconds(START)
            for words, script in COMMANDS.items():
                ours, theirs = command_seconds(*words.split(), repeats=1), script_seconds(START + script)
                row(
                    f"`{words.split()[0]}`",
                    f"{count:,}",
                    f"{ours:.1f}",
                    f"{theirs:.1f}",
                    f"{theirs / ours:.1f}x",
                    f"{reading:.1f}",
                )
            if count == ROWS[0]:
                default = command_seconds("train", "rows.csv", "--target", "state", "--out", "m", repeats=1)
    say(f"On {ROWS[0]:,} rows, `train` with `auto` and its report takes {default:.1f} s.")
    say(f"`heatlens methods` takes {command_seconds('methods', repeats=1):.1f} s.")


def script_seconds(code):
    return timed(subprocess.run, [sys.executable, "-c", code], check=True)[1]


def frame():
    x, y = make_classification(SAMPLES + PIXELS, FEATURES, n_informative=12, n_classes=3, random_state=0)
    x = x.astype(np.float32)
    samples, pixels = Samples(x[:SAMPLES], y[:SAMPLES], classes=("sound", "surface", "subsurface")), x[SAMPLES:]
    pairs = {
        "svm": ({"C": 1.0}, make_pipeline(StandardScaler(), SVC())),
        "knn": ({"k": 5}, make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=-1))),
        "forest": ({}, RandomForestClassifier(n_jobs=-1, random_state=0)),
    }
    header("Method", "Heatlens, s", "scikit-learn, s", "Speed", "Same label")
    for name, (settings, theirs) in pairs.items():
        ours, step = fit(samples, Recipe(name, settings)), 20 if name == "svm" else 1
        labels, their_s = timed(theirs.fit(samples.x, samples.y).predict, pixels[::step])
        same, our_s = np.mean(ours.predict(pixels)[::step] == labels), best_seconds(ours.predict, pixels, repeats=2)
        row(
            f"`{name}`",
            f"{our_s:.2f}",
            f"{step * their_s:.2f}",
            f"{step * their_s / our_s:.1f}x",
            f"{100 * same:.3f} %",
        )


def decays():
    times, random = np.arange(1, 201) / 10, np.random.default_rng(0)
    rise = np.float32(times**-0.5) + 0.01 * random.standard_normal((PIXELS, len(times)), np.float32)

    def fitted(clock, degree):
        return np.log(rise) @ np.float32(np.linalg.pinv(np.vander(clock, degree + 1)).T)

    alternatives = {
        features.LogCurve: ("NumPy", lambda: np.log(rise / rise[:, :1])),
        features.LogLogLine: ("NumPy", lambda: fitted(np.log(times), 1)),
        features.SignalReconstruction: ("NumPy", lambda: fitted(np.log(times), 5)),
        features.ExponentialFit: ("NumPy", lambda: fitted(times, 1)),
        features.Phases: ("SciPy", lambda: np.angle(scipy.fft.rfft(rise, workers=-1)[:, 1:4])),
        features.PrincipalComponents: ("scikit-learn", lambda: PCA(4).fit_transform(np.log(rise))),
    }
    header("Feature of a decay", "Alternative", "Heatlens, s", "Alternative, s", "Speed", left=2)
    for kind, (library, plain) in alternatives.items():
        ours, theirs = best_seconds(kind(times).fit_transform, rise), best_seconds(plain)
        row(f"`{kind.__name__}`", library, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def gas():
    table = pd.read_csv(Path(os.environ["HEATLENS_TEST_DATA"]) / "tables" / "gas_sensor_drift.csv")
    sensors = table.columns.drop(["batch", "gas", "ppm"])
    defaults = [SVC(), KNeighborsClassifier(), LogisticRegression(max_iter=500)]
    defaults += [RandomForestClassifier(random_state=0), MLPClassifier(random_state=0)]
    header("Learned from batches", "Scored on batches", "Best scikit-learn default", "`auto`", left=2)
    for last in (1, 2, 3, 4):
        early, late = table[table.batch <= last], table[table.batch > last]
        options = {"group": "batch", "ignore": "ppm"} if last > 1 else {"ignore": ["batch", "ppm"]}
        ours = np.mean(heatlens.train(early, "gas", folds=2, **options).predict(late).prediction == late.gas)
        best = max(
            make_pipeline(StandardScaler(), each).fit(early[sensors], early.gas).score(late[sensors], late.gas)
            for each in defaults
        )
        row(
            f"1 to {last}" if last > 1 else 1,
            f"{last + 1} to 5" if last < 4 else 5,
            f"{100 * best:.1f} %",
            f"{100 * ours:.1f} %",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # of scikit-learn's defaults
    parts = {part.__name__: part for part in (commands, frame, decays, gas)}
    for name in sys.argv[1:] or parts:
        parts[name]()
