"""The networks that take a row a sample: what each can learn, its training loop, and its file."""

import zipfile

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from heatlens import InputError
from heatlens.learn import ModelFile, Recipe, Samples, deep, diagnose, evaluate, fit, read_model, write_model

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.numpy")

TIMES = np.geomspace(0.01, 1, 16)
QUICK = {"epochs": 8, "learning_rate": 0.03}


def decays(seed, count=240):
    """Contrast over a gap at three depths, or at any, by the first term of the series for a slab."""
    random = np.random.default_rng(seed)
    depths = np.choose(np.arange(count) % 3, [0.2, 0.4, 0.8]) * random.uniform(0.9, 1.1, count)
    return 2 * np.exp(-(depths[:, None] ** 2) / TIMES) + random.normal(0, 0.02, (count, len(TIMES))), depths


def classed(seed):
    return Samples(decays(seed)[0], np.arange(240) % 3, classes=("shallow", "middle", "deep"))


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("cnn", {}),
        ("cnn", {"shape": [2, 8], "layers": 8}),
        *(("rnn", {"cell": cell, "units": 12}) for cell in ("gru", "lstm", "plain")),
        ("stacked-autoencoder", {"layers": [12, 6]}),
    ],
    ids=str,
)
def test_a_network_learns_repeats_and_survives_a_file(method, settings, tmp_path):
    recipe, unseen = Recipe(method, QUICK | settings, seed=3), classed(1)
    predictor = fit(classed(0), recipe)
    outputs = predictor.outputs(unseen.x)
    assert (outputs.argmax(axis=1) == unseen.y).mean() > 0.97
    np.testing.assert_array_equal(fit(classed(0), recipe).outputs(unseen.x), outputs)
    assert not np.allclose(fit(classed(0), Recipe(method, QUICK | settings, seed=4)).outputs(unseen.x), outputs)

    write_model(tmp_path / "m.model", ModelFile("test", {"only": predictor}, {}))
    np.testing.assert_array_equal(read_model(tmp_path / "m.model").predictors["only"].outputs(unseen.x), outputs)
    with zipfile.ZipFile(tmp_path / "m.model") as archive:
        assert archive.namelist() == ["model.json", "only.skops", "only-1.safetensors"]
        assert safetensors.load(archive.read("only-1.safetensors"))
    np.testing.assert_array_equal(predictor.outputs(unseen.x), outputs)


@pytest.mark.parametrize("method", ["cnn", "rnn"])
def test_a_network_gives_depth_in_its_own_unit(method):
    (x, depths), (new, truth) = decays(0), decays(1)
    predictor = fit(Samples(x, 1000 * depths, targets=("depth_um",)), Recipe(method, {"epochs": 15}))
    assert np.median(np.abs(predictor.predict(new)[:, 0] / (1000 * truth) - 1)) < 0.06


def test_cnn_tells_the_direction_of_stripes_wherever_they_lie():
    def stripes(seed):
        random, codes = np.random.default_rng(seed), np.arange(60) % 2
        waves = np.sin(np.arange(12) + random.uniform(0, 7, (60, 1, 1))) + random.normal(0, 0.5, (60, 12, 12))
        return np.where(codes[:, None, None], waves, waves.swapaxes(1, 2)).reshape(60, -1), codes

    network = deep.ConvolutionalClassifier(layers=(6, 6), shape=(12, 12, 1), random_state=0, **QUICK).fit(*stripes(0))
    assert network.score(*stripes(1)) == 1


def test_the_autoencoder_flags_what_is_off_a_curve_and_within_its_range():
    def ring(seed, radius):
        angles = np.random.default_rng(seed).uniform(0, 4, 600)
        noise = np.random.default_rng(seed).normal(0, 0.02, (600, 2))
        return radius * np.column_stack([np.cos(angles), np.sin(angles)]) + noise

    sound = Samples(ring(0, 1), np.zeros(600, int), classes=("sound",))
    predictor = fit(sound, Recipe("autoencoder", {"code": 1, "nu": 0.05, "pretrain": True, "learning_rate": 0.03}))
    assert predictor.classes == ("sound", "anomaly")
    assert predictor.predict(ring(1, 1)).mean() < 0.1
    assert predictor.predict(ring(2, 0.4)).mean() > 0.95


def test_a_code_of_one_number_keeps_more_of_a_decay_than_a_principal_component():
    x = decays(0)[0]
    network = deep.DeepAutoencoder(code=1, random_state=0).fit(x)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    linear = PCA(1).fit(scaled)
    assert network.transform(x).shape == (240, 1)
    assert network.errors(x).mean() < 0.9 * ((linear.inverse_transform(linear.transform(scaled)) - scaled) ** 2).mean()


def test_a_stacked_autoencoder_reduces_before_any_method():
    predictor = fit(classed(0), Recipe("knn", {"k": 3, "reduce": "stacked-autoencoder", "components": 2}))
    assert (predictor.predict(classed(1).x) == classed(1).y).mean() > 0.95


def test_pretraining_uses_the_unlabelled_samples():
    whole = classed(0)
    few = Samples(whole.x, np.where(np.arange(240) < 9, whole.y, -1), classes=whole.classes)
    predictor = fit(few, Recipe("stacked-autoencoder", QUICK))
    np.testing.assert_allclose(predictor.pipeline[-1].centre_[0], whole.x.mean(axis=0))
    assert (predictor.predict(classed(1).x) == classed(1).y).mean() > 0.9


def test_training_stops_when_it_learns_noise_and_keeps_the_best_epoch():
    from heatlens.learn.deep.rows import development_split

    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 16)), random.normal(size=100)
    network = deep.ConvolutionalRegressor(epochs=60, patience=4, learning_rate=0.02, random_state=0).fit(x, y)
    curve, watched = network.development_curve_, development_split(np.zeros(100, int))[1]
    assert len(curve) == np.argmin(curve) + 5 < 60
    kept = torch.nn.HuberLoss()(torch.tensor(network.predict(x[watched])), torch.tensor(y[watched]))
    assert float(kept) == pytest.approx(min(curve), rel=1e-4)
    assert network.loss_curve_[-1] < network.loss_curve_[0]


def test_folds_side_by_side_repeat_and_leave_pytorch_as_it_was():
    state, threads, recipe = torch.get_rng_state(), torch.get_num_threads(), Recipe("cnn", {"epochs": 2})
    np.testing.assert_array_equal(evaluate(classed(0), recipe, 3).outputs, evaluate(classed(0), recipe, 3).outputs)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    assert len(diagnose(classed(0), fit(classed(0), recipe)).development_loss_by_epoch) == 2


def test_a_gpu_is_chosen_where_pytorch_reports_one(monkeypatch):
    from heatlens.learn.deep.loop import choose_device

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (choose_device().type, choose_device("cpu").type) == ("cuda", "cpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device().type == "cpu"
    with pytest.raises(InputError, match="no device 'cuda'"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("cnn", {"epochs": 0}, "epochs"),
        ("cnn", {"epochs": 2.5}, "epochs"),
        ("cnn", {"layers": [8, -1]}, "layers"),
        ("cnn", {"learning_rate": "fast"}, "learning_rate"),
        ("cnn", {"shape": [3, 5]}, "does not fit"),
        ("cnn", {"device": "abacus"}, "abacus"),
        ("rnn", {"cell": "grue"}, "gru"),
        ("rnn", {"shape": [1, 4, 4]}, "use cnn"),
        ("fusion", {"methods": ["knn", "unet"]}, "unet"),
    ],
)
def test_a_wrong_setting_is_named(method, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit(classed(0), Recipe(method, settings))


def test_the_estimator_contract(monkeypatch):
    monkeypatch.setattr("heatlens.learn.deep.rows.EPOCH_SAMPLES", (32, 4096))
    network = deep.ConvolutionalClassifier(layers=4, epochs=6, learning_rate=0.05)
    single = {"check_methods_subset_invariance": "answers are in single precision"}
    check_estimator(network, expected_failed_checks=single)


def test_damaged_weights_are_refused(tmp_path):
    write_model(tmp_path / "m.model", ModelFile("test", {"only": fit(classed(0), Recipe("cnn", {"epochs": 1}))}, {}))
    with zipfile.ZipFile(tmp_path / "m.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    halved = {name: value / 2 for name, value in safetensors.load(members["only-1.safetensors"]).items()}
    for weights, cause in ((b"\x80\x04not safetensors", "damaged"), (safetensors.save(halved), "recorded answers")):
        with zipfile.ZipFile(tmp_path / "bad.model", "w") as archive:
            for name, content in (members | {"only-1.safetensors": weights}).items():
                archive.writestr(name, content)
        with pytest.raises(InputError, match=cause):
            read_model(tmp_path / "bad.model")
