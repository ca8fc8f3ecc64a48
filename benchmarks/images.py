"""Time descriptors against scikit-image, and score classes and detectors on steel images that they have not seen.

python benchmarks/images.py [descriptors] [classes] [boxes]      # needs HEATLENS_TEST_DATA

The last quarter of each class, by number, is kept apart.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import feature
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import heatlens
from heatlens.features.images import descriptor
from heatlens.io.images import find_images, read_image

IMAGES = Path(os.environ["HEATLENS_TEST_DATA"]) / "images"
PATHS = find_images(IMAGES / "steel_surface").paths
LEARNED = [path for path in PATHS if int(path.stem.rpartition("_")[2]) <= 180]
UNSEEN = [path for path in PATHS if path not in LEARNED]


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def plain_hog(path):
    return feature.hog(np.asarray(Image.open(path).convert("L").resize((64, 128))), 9, (8, 8), (2, 2))


def plain_lbp(path):
    image = np.asarray(Image.open(path).convert("L"))
    codes = {8 * radius: feature.local_binary_pattern(image, 8 * radius, radius, "uniform") for radius in (1, 2, 3)}
    return np.concatenate(
        [np.bincount(each.astype(int).ravel(), minlength=points + 2) for points, each in codes.items()]
    )


def copied(paths, folder):
    for path in paths:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.name)
    return folder


def descriptors(scratch):
    print("| Descriptor, from files | Loop over scikit-image, ms an image | Heatlens | Ratio |\n|---|--:|--:|--:|")
    for name, plain in (("hog-classic", plain_hog), ("lbp", plain_lbp)):
        plain(PATHS[0])
        theirs = timed(list, map(plain, PATHS))[1] / len(PATHS)
        ours = timed(descriptor(name).transform, PATHS)[1] / len(PATHS)
        print(f"| `{name}` | {1e3 * theirs:.2f} | {1e3 * ours:.2f} | {theirs / ours:.1f}x |")


def classes(scratch):
    truth = np.array([path.parent.name for path in UNSEEN])
    print("| Classifier | Accuracy on unseen images | Training, s |\n|---|--:|--:|")
    for name, plain in (("HOG", plain_hog), ("LBP", plain_lbp)):
        start, names = time.perf_counter(), [path.parent.name for path in LEARNED]
        svm = make_pipeline(StandardScaler(), SVC(C=10)).fit(list(map(plain, LEARNED)), names)
        seconds, right = time.perf_counter() - start, svm.predict(list(map(plain, UNSEEN))) == truth
        print(f"| SVM on scikit-image's {name} | {100 * right.mean():.1f} % | {seconds:.0f} |")
    model, seconds = timed(heatlens.train, copied(LEARNED, scratch / "learned"))
    right = model.predict(UNSEEN)["prediction"] == truth
    print(f"| Heatlens's defaults, with five-fold scoring | {100 * right.mean():.1f} % | {seconds:.0f} |")


def boxes(scratch):
    learned, unseen = copied(LEARNED, scratch / "learned"), copied(UNSEEN, scratch / "unseen")
    images, rows = [read_image(path) for path in UNSEEN[::3]], []
    for method in ("window", "cascade"):
        options = {"method": method, "boxes": IMAGES / "steel_surface_boxes.tar.gz", "test": unseen}
        model, seconds = timed(heatlens.train, learned, **options)
        scan_ms = 1e3 * timed(list, map(model.finder.find, images))[1] / len(images)
        scores = [each["average_precision"] for each in model.file.details["test_by_class"].values()]
        cells = [f"{100 * score:.1f}" for score in (np.mean(scores), *scores)]
        rows.append(f"| `{method}` | {seconds:.0f} | {scan_ms:.1f} | {' | '.join(cells)} |")
    print(f"| Detector | Training, s | Scan on one core, ms an image | Mean AP, % | {' | '.join(model.classes)} |")
    print("|---|" + "--:|" * (3 + len(model.classes)), *rows, sep="\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("descriptors", "classes", "boxes"):
        with tempfile.TemporaryDirectory() as folder:
            {"descriptors": descriptors, "classes": classes, "boxes": boxes}[part](Path(folder))
        print(flush=True)
