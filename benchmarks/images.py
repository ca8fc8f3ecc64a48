"""Time the descriptors and commands on generated images, and score classes and detectors on photographs of steel.

python benchmarks/images.py [descriptors] [commands] [classes] [boxes]

`classes` and `boxes` need HEATLENS_TEST_DATA, and keep the last quarter of each class, by number, apart.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from measuring import command_seconds, header, row, say, timed
from PIL import Image
from scipy import stats
from skimage import feature, filters, measure, morphology, transform
from sklearn.cluster import KMeans
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import heatlens
from heatlens.features.images import descriptor
from heatlens.io.images import find_images, read_image
from heatlens.learn.threads import in_threads

SIDE_PX, DESCRIBED, PART = 200, 300, 30  # each alternative is timed on a PART of the images
COUNTS, SMALL_PX = (100, 10_000), 96  # for the commands
IMPORTS = "import cv2, pandas, sklearn.cluster, sklearn.svm; from skimage.feature import local_binary_pattern"
GRAINS = {"fine": (0.8, 0.8), "coarse": (1.2, 1.2), "streaked": (1.5, 0.8)}


def generated(folder, count, side=SIDE_PX):
    """Write colour JPEGs of three grains, each with a dark patch, and return their paths."""
    random = np.random.default_rng(0)
    for number in range(count):
        name, (wide, high) = list(GRAINS.items())[number % len(GRAINS)]
        noise = random.standard_normal((side, side), np.float32)
        grain = cv2.GaussianBlur(noise, (0, 0), wide * random.uniform(0.8, 1.2), sigmaY=high)
        image = np.uint8(np.clip(140 + 25 * grain[..., None] / grain.std() + random.normal(0, 8, 3), 0, 255))
        place, axes = np.int32(side * random.uniform([[0.3], [0.1]], [[0.7], [0.22]], (2, 2))).tolist()
        (folder / name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name / f"{number}.jpg"), cv2.ellipse(image, place, axes, 30, 0, 360, (20, 20, 20), -1))
    return find_images(folder).paths


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def plain_hog(path, size=(64, 128), cell=8):
    return feature.hog(np.asarray(Image.open(path).convert("L").resize(size)), 9, (cell, cell), (2, 2))


def plain_lbp(path):
    image = grey(path)
    codes = {8 * radius: feature.local_binary_pattern(image, 8 * radius, radius, "uniform") for radius in (1, 2, 3)}
    return np.concatenate([np.bincount(each.astype(int).ravel(), minlength=n + 2) for n, each in codes.items()])


def plain_haar(path):
    return feature.haar_like_feature(transform.integral_image(shrunk(grey(path), 8)), 0, 0, 8, 8)


def plain_histogram(path):
    values = grey(path).ravel()
    shares, quantiles = np.bincount(values) / len(values), np.quantile(values, [0.01, 0.1, 0.5, 0.9, 0.99])
    return [values.mean(), values.std(), stats.skew(values), shares @ shares, stats.entropy(shares), *quantiles]


def plain_colour(path):
    image = cv2.imread(str(path))
    return cv2.meanStdDev(image), cv2.calcHist([cv2.cvtColor(image, cv2.COLOR_BGR2HSV)], [0], None, [8], [0, 180])


def plain_texture(path):
    counts = feature.graycomatrix(grey(path) // 16, (1, 3, 8), np.arange(4) * np.pi / 4, 16, symmetric=True)
    return [feature.graycoprops(counts, name) for name in ("contrast", "homogeneity", "energy", "correlation")]


def plain_edges(path):
    image, rows = cv2.GaussianBlur(grey(path), (3, 3), 0), []
    for _ in range(3):
        strength, angle = cv2.cartToPolar(*(cv2.Sobel(image, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1))))
        rows += [cv2.Canny(image, 50, 100).mean(), cv2.meanStdDev(strength), np.histogram(angle, 6, weights=strength)]
        image = cv2.pyrDown(image)
    return rows


def plain_bands(path):
    return [np.quantile(band, [0.03, 0.25, 0.75, 0.97]) for band in transform.pyramid_laplacian(grey(path), 4)]


def plain_fourier(path):
    power = np.abs(np.fft.rfft2(grey(path) * np.outer(*[np.hanning(SIDE_PX)] * 2))) ** 2
    frequency = np.add.outer(1j * np.fft.fftfreq(SIDE_PX), np.fft.rfftfreq(SIDE_PX))
    return np.histogram(np.abs(frequency), 10, weights=power), np.histogram(np.angle(frequency), 6, weights=power)


def plain_shape(path):
    image = cv2.GaussianBlur(grey(path), (3, 3), 0)
    piece = max(measure.regionprops(measure.label(image < filters.threshold_otsu(image))), key=lambda one: one.area)
    corners = measure.approximate_polygon(measure.find_contours(np.pad(piece.image, 1))[0], 3)
    return piece.solidity, piece.perimeter, piece.moments_hu, corners, morphology.skeletonize(piece.image)


def shrunk(image, side):
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


ALTERNATIVES = {
    "hog": ("scikit-image", lambda path: plain_hog(path, (64, 64), 16)),
    "hog-classic": ("scikit-image", plain_hog),
    "lbp": ("scikit-image", plain_lbp),
    "sift": ("OpenCV", lambda path: cv2.SIFT.create(200, contrastThreshold=0.02).detectAndCompute(grey(path), None)),
    "haar": ("scikit-image", plain_haar),
    "histogram": ("NumPy", plain_histogram),
    "colour": ("OpenCV", plain_colour),
    "texture": ("scikit-image", plain_texture),
    "edges": ("OpenCV", plain_edges),
    "bands": ("scikit-image", plain_bands),
    "fourier": ("NumPy", plain_fourier),
    "pixels": ("OpenCV", lambda path: shrunk(grey(path), 24)),
    "shape": ("scikit-image", plain_shape),
}


def each_ms(work, paths):
    work(paths[0])
    return 1e3 * timed(list, map(work, paths))[1] / len(paths)


def descriptors(scratch):
    paths = generated(scratch, DESCRIBED)
    header("Descriptor", "Alternative", "Heatlens, ms", "Alternative, ms", "Speed", left=2)
    for name, (library, plain) in ALTERNATIVES.items():
        ours = 1e3 * timed(descriptor(name).fit(paths[:3]).transform, paths)[1] / len(paths)
        theirs = each_ms(plain, paths[:: len(paths) // PART])
        row(f"`{name}`", library, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")
    say(f"Reading an image in colour with OpenCV takes {each_ms(lambda path: cv2.imread(str(path)), paths):.2f} ms.")


def commands(scratch):
    start = timed(subprocess.run, [sys.executable, "-c", IMPORTS], check=True)[1]
    header("Command", "Images", "Heatlens, s", "scikit-image and scikit-learn, s", "Speed", "Reading, s")
    for count in COUNTS:
        paths, model = generated(folder := scratch / str(count), count, SMALL_PX), scratch / "model"
        reading, describing = (count * each_ms(work, paths[:PART]) / 1e3 for work in (grey, plain_lbp))
        x, y = descriptor("lbp").transform(paths), [path.parent.name for path in paths]
        svm = make_pipeline(StandardScaler(), SVC(C=10))
        scoring, fitting = timed(cross_val_score, svm, x, y)[1], timed(svm.fit, x, y)[1]
        lbp, out = ("--features", "lbp"), ("--out", scratch / "out.csv")
        for words, rest in (
            (("train", folder, *lbp, "--method", "svm", "--no-report", "--out", model), scoring + fitting),
            (("predict", model, folder, *out), timed(svm.predict, x)[1]),
            (("compare", folder, *lbp, "--method", "svm", *out), scoring),
            (("cluster", folder, *lbp, "-k", 3, *out), timed(KMeans(3).fit, x)[1]),
        ):
            ours, theirs = command_seconds(*words, repeats=1), start + describing + rest
            times = f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x", f"{reading:.2f}"
            row(f"`{words[0]}`", f"{count:,}", *times)
    default = command_seconds("train", scratch / str(COUNTS[0]), "--out", model, repeats=1)
    say(f"On {COUNTS[0]:,} images, `train` with all its defaults and its report takes {default:.0f} s.")


def steel(scratch):
    """Return the folders of the images to learn from and of those kept apart, and the file of their boxes."""
    images = Path(os.environ["HEATLENS_TEST_DATA"]) / "images"
    for path in find_images(images / "steel_surface").paths:
        folder = scratch / ("learned" if int(path.stem.rpartition("_")[2]) <= 180 else "unseen") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    return scratch / "learned", scratch / "unseen", images / "steel_surface_boxes.tar.gz"


def classes(scratch):
    folder, apart, _ = steel(scratch)
    learned, unseen = find_images(folder).paths, find_images(apart).paths
    names, truth = ([path.parent.name for path in paths] for paths in (learned, unseen))
    header("Classifier", "Accuracy")
    for name, plain in (("HOG", plain_hog), ("three-radius LBP", plain_lbp)):
        svm = make_pipeline(StandardScaler(), SVC(C=10)).fit(in_threads(plain, learned), names)
        row(f"An SVM on scikit-image's {name}", f"{100 * svm.score(in_threads(plain, unseen), truth):.1f} %")
    right = heatlens.train(folder, folds=2).predict(unseen)["prediction"] == truth
    row("Heatlens's defaults", f"{100 * right.mean():.1f} %")


def boxes(scratch):
    learned, unseen, annotations = steel(scratch)
    images = [read_image(path) for path in find_images(unseen).paths[::6]]
    for method in ("window", "cascade"):
        model = heatlens.train(learned, method=method, boxes=annotations, test=unseen)
        if method == "window":
            titles = (name.replace("_", " ").capitalize() for name in model.classes)
            header("Average precision, %", "Mean", *titles, "Scan on one core, ms")
        scores = [each["average_precision"] for each in model.file.details["test_by_class"].values()]
        cells = (f"{100 * score:.1f}" for score in (np.mean(scores), *scores))
        row(f"`{method}`", *cells, f"{each_ms(model.finder.find, images):.0f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (descriptors, commands, classes, boxes)}
    for name in sys.argv[1:] or ("descriptors", "commands"):
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
