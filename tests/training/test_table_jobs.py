import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heatlens
from heatlens.training.files import write_csv

TENNIS = """outlook,temperature,humidity,wind,play
sunny,hot,high,weak,no
sunny,hot,high,strong,no
overcast,hot,high,weak,yes
rain,mild,high,weak,yes
rain,cool,normal,weak,yes
rain,cool,normal,strong,no
overcast,cool,normal,strong,yes
sunny,mild,high,weak,no
sunny,cool,normal,weak,yes
rain,mild,normal,weak,yes
sunny,mild,normal,strong,yes
overcast,mild,high,strong,yes
overcast,hot,normal,weak,yes
rain,mild,high,strong,no
"""


@pytest.fixture
def parts():
    random = np.random.default_rng(0)
    crack = np.arange(60) % 2
    force = random.normal(size=60) + 6 * crack
    return pd.DataFrame(
        {
            "force": force,
            "heat": random.normal(size=60),
            "shift": random.choice(["day", "night"], 60),
            "depth": 2 * force + random.normal(0, 0.3, 60),
            "state": np.array(["sound", "crack"])[crack],
        }
    )


@pytest.fixture
def folder(parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts.to_csv("parts.csv", index=False, sep=";", decimal=",")
    return tmp_path


def test_id3_gives_the_five_rules_of_play_tennis(cli, folder):
    (folder / "tennis.csv").write_text(TENNIS)
    run = cli("train", "tennis.csv", "--target", "Play", "--method", "id3", "--out", "m", "--no-report")
    assert [line for line in run.out.splitlines() if line.startswith("if")] == [
        "if outlook is overcast then play = yes  (4 of 4)",
        "if outlook is rain and wind is strong then play = no  (2 of 2)",
        "if outlook is rain and wind is weak then play = yes  (3 of 3)",
        "if outlook is sunny and humidity is high then play = no  (3 of 3)",
        "if outlook is sunny and humidity is normal then play = yes  (2 of 2)",
    ]


def test_tree_rules_keep_the_users_units():
    table = {"force_n": [100, 200, 350, 400, 600, 750, 800, 900], "state": ["ok"] * 4 + ["bad"] * 4}
    assert heatlens.train(table, "state", "tree").rules[0] == "if force_n <= 500 then state = ok  (4 of 4)"


def test_train_then_predict_by_column_name(cli, folder, parts):
    parts = parts.replace({"crack": "=<b>crack"})
    parts.to_csv("parts.csv", index=False)
    run = cli("train", "parts.csv", "--target", "state", "--method", "tree", "--test", "parts.csv", "--out", "m")
    page = (folder / "m.html").read_text(encoding="utf-8")
    assert run.status == 0
    assert all(words in page for words in ("ROC", "Feature importance", "Decision regions", "Complexity", "Rules"))
    assert "<b>" not in page

    new = parts.drop(columns="state").iloc[:5, ::-1].rename(columns=str.upper)
    new.loc[2, "HEAT"], new.loc[3, "SHIFT"], new.loc[4, "HEAT"] = 99, "weekend", np.nan
    new.to_csv("new.csv", index=False)
    assert cli("predict", "m", "new.csv", "--out", "p.csv").status == 0
    result = pd.read_csv("p.csv")
    assert result.prediction.tolist() == ["sound", "'=<b>crack", "sound", "'=<b>crack", "sound"]
    assert result.reason.fillna("").tolist() == [
        *("", ""),
        *("heat is far outside the training range", "shift has a new value", "heat is missing"),
    ]

    new.drop(columns=["HEAT", "FORCE"]).to_csv("new.csv", index=False)
    assert "columns: force, heat" in cli("predict", "m", "new.csv", "--out", "p.csv").err


def test_values_that_never_met_are_unfamiliar(parts):
    result = heatlens.train(parts, "state", "naive-bayes").predict(parts.assign(depth=12.0).iloc[:2])
    assert result.reason[0] == "an unusual combination of values"


def test_several_numeric_targets_with_intervals(parts, tmp_path):
    model = heatlens.train(parts, ["depth", "heat"], "bayesian-linear")
    result = model.predict(parts)
    assert parts.depth.between(result.low_90_depth, result.high_90_depth).mean() > 0.8
    model.report(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("<figcaption>Residuals") == 2


@pytest.mark.parametrize(("values", "classes"), [([0, 1, 2], (0, 1, 2)), ([10, 50, 200], ()), ([0.5, 1, 1.5], ())])
def test_the_task_follows_from_the_target(parts, values, classes):
    assert heatlens.train(parts.assign(y=values * 20), "y", "tree", settings={"search": "none"}).classes == classes


def test_identifiers_and_copies_of_the_target_are_left_out():
    random = np.random.default_rng(0)
    state = np.repeat(["sound", "crack"], 40)
    table = {
        "PartID": np.arange(80) // 4,
        "n": np.arange(80) + 1000,
        "name": [f"p{index}" for index in range(80)],
        "when": [f"2024-03-{index // 8 + 1:02}" for index in range(80)],
        "verdict": np.where(state == "sound", "ship", "scrap"),
        "Comment": ["scrapped", "see photo"] * 3 + [""] * 74,
        "flag": (state == "sound") * 1,
        "noise": random.normal(size=80),
        "state": state,
    }
    model = heatlens.train(table, "state", "naive-bayes")
    assert model.features == ["noise"]
    assert model.score < 0.65
    assert heatlens.train(table, "state", "naive-bayes", keep="flag").score == 1
    depth = random.random(80)
    assert heatlens.train({"x": table["noise"], "um": 1000 * depth, "mm": depth}, "mm", "linear").features == ["x"]


def test_results_name_their_rows(cli, folder, parts):
    parts.insert(0, "Serial no", [f"00{n}-A" for n in range(60)])
    parts.to_csv("parts.csv", index=False)
    cli(
        *[
            "train",
            "parts.csv",
            "--target",
            "state",
            "--ignore",
            "depth,heat",
            "--method",
            "tree",
            "--no-report",
            "--out",
            "m",
        ]
    )
    assert heatlens.load_model("m").features == ["force", "shift"]
    assert "sound: 30" in cli("predict", "m", "parts.csv", "--out", "p.csv").out
    cli("cluster", "parts.csv", "-k", 2, "--out", "c.csv")
    for name in ("p.csv", "c.csv"):
        assert pd.read_csv(name)["Serial no"].tolist() == parts["Serial no"].tolist()
    assert heatlens.load_model("m").predict(parts[["force", "shift"]]).columns[0] == "prediction"


def test_statistics_at_the_foot_are_no_samples(tmp_path):
    rows = "".join(f"{('good', 'average')[n % 2]},{n % 2 + n / 100}\n" for n in range(12))
    (tmp_path / "t.csv").write_text(f"grade,x\n{rows}\nMean,0.5\nMax:,1.1\n")
    model = heatlens.train(tmp_path / "t.csv", "grade", "naive-bayes")
    assert (model.classes, len(model.predict(tmp_path / "t.csv"))) == (("average", "good"), 12)


def test_python_takes_the_words_of_the_command_line(parts):
    assert set(heatlens.compare(parts, "state", method="tree,knn").table.method) == {"tree", "knn"}
    with pytest.raises(heatlens.InputError, match="did you mean 'settings'"):
        heatlens.train(parts, "state", setting={"k": 1})


@given(st.lists(st.tuples(st.text('ab ,"\né'), st.floats(allow_infinity=False, allow_subnormal=False)), min_size=1))
def test_a_written_table_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    write_csv(path, pd.DataFrame(rows, columns=['a,"b"', "value"]))
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *read = csv.reader(file)
    assert (header, [text for text, _ in read]) == (['a,"b"', "value"], [text for text, _ in rows])
    values = np.array([value for _, value in rows])
    finest = 1e-15 * np.nanmax([1e-270, *abs(values)])
    np.testing.assert_allclose([float(cell or "nan") for _, cell in read], values, 1e-8, finest)


def test_a_table_pasted_twice_scores_no_better():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3))).assign(state=["a", "b"] * 40)
    assert heatlens.train(pd.concat([noise, noise]), "state", "knn", settings={"k": 1}).score < 0.65


def test_compare_ranks_methods(cli, folder):
    words = "compare parts.csv --target depth --method knn,linear --set knn.k=20 --out ranks"
    assert cli(*words.split()).status == 0
    table = pd.read_csv("ranks/comparison.csv")
    assert table.method.tolist() == ["linear", "knn"]
    assert (table[["spread", "fit_s", "predict_us"]] > 0).all(axis=None)
    assert "First place: linear" in (folder / "ranks/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("method", "words"), [("agglomerative", "last joins"), ("som", "map&#39;s units")])
def test_cluster_recovers_the_states(cli, folder, parts, method, words):
    run = cli(*f"cluster parts.csv --method {method} --ignore state --ignore shift --ignore heat".split())
    assert run.out.startswith("2 clusters")
    assert pd.crosstab(pd.read_csv("parts-clusters/clusters.csv").cluster, parts.state).max(axis=1).sum() == 60
    assert words in (folder / "parts-clusters/report.html").read_text(encoding="utf-8")


def test_a_batch_is_no_feature_unless_it_is_kept(parts):
    runs = np.arange(60) // 12
    table = parts[["force", "state"]].assign(**{"Lot No.": [f"L{n}" for n in runs], "batch": runs})
    table = table.assign(**{"parts per batch": 20 + runs % 2, "batch size": 20 + runs % 3})
    found = str(heatlens.compare(table, "state", "naive-bayes", folds=2)).splitlines()
    assert found[:2] == ["Classes: crack (30), sound (30)", "Features: force, parts per batch, batch size"]
    assert found[-1].startswith("Left out 'Lot No.', 'batch': it names a batch")
    assert "batch" in heatlens.train(table, "state", "naive-bayes", keep="batch", folds=2).features


def test_methods_lists_the_catalogue_and_settings(cli):
    assert {"auto", "id3", "gaussian-process", "som"} < set(cli("methods").out.split())
    assert "kernel=gaussian" in cli("methods", "svm").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train parts.csv --out m", "--target"),
        ("train parts.csv --out m --target stat", "did you mean 'state'"),
        ("train parts.csv --out parts.csv --target state", "not a Heatlens model"),
        ("train parts.csv --out m --target state --method svm --set C=-1", "svm C=-1 cannot be fitted"),
        ("train parts.csv --out m --target state --method svm --set kernel=linear,round", "unknown kernel"),
        ("train parts.csv --out m --target state --method linear", "'sound' in column 'state' is not a number"),
        ("train parts.csv --out m --target state --method adaboost --set base=knn", "sample_weight"),
        ("train parts.csv --out m --target depth --method id3", "cannot regress"),
        ("train parts.csv --out m --target state --cost crack", "TRUE:CALLED=COST"),
        ("train one.csv --out m --target state", "only one class"),
        ("train few.csv --out m --target state", "too few samples"),
        ("predict parts.csv one.csv --out m", "not a Heatlens model"),
        ("predict m parts.csv --out parts.csv", "overwritten"),
        ("train parts.csv --out m --target state --method svm,knn", "use compare"),
        ("train parts.csv --out m --target state --method kmeans", "use it with cluster"),
        ("train parts.csv --out m --target state --method hog", "--features"),
        ("train parts.csv --out m --target state --pixel-mm 1", "--pixel-mm is for recordings"),
        ("cluster parts.csv --method svm --out m", "use it with train"),
        ("cluster parts.csv -k 0 --out m", "k must be"),
    ],
)
def test_bad_input_gets_one_line(cli, folder, parts, words, message):
    parts[::2].to_csv("one.csv", index=False)
    parts[:3].to_csv("few.csv", index=False)
    run = cli(*words.split())
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert message in run.err
    assert not (folder / "m").exists()


def test_auto_holds_up_on_later_batches_of_drifting_sensors(shared):
    table = pd.read_csv(shared / "tables" / "gas_sensor_drift.csv")
    early, late = table[table.batch <= 3][::5], table[table.batch > 3]
    model = heatlens.train(early, "gas", group="batch", ignore="ppm", folds=2)
    assert (model.predict(late).prediction == late.gas).mean() > 0.9
