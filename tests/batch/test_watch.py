import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

import heatlens

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def filmed(plates, tmp_path):
    """Watch a folder while `camera` writes into it, and return each verdict as it was given, with the batch."""
    folder = tmp_path / "in"
    folder.mkdir()

    def run(camera, settle_s=0.4, idle_s=0.5, **options):
        told = []
        options |= plates.options | {"settle_s": settle_s, "idle_s": idle_s, "on_part": told.append}
        with ThreadPoolExecutor(1) as pool:
            writing = []
            batch = heatlens.watch(
                folder, tmp_path / "out", on_ready=lambda: writing.append(pool.submit(camera, folder)), **options
            )
            writing[0].result()
        return [(part.recording, part.verdict) for part in told], batch

    return run


def frames_of(path):
    recording = heatlens.open(path)
    return np.array([recording[index] for index in range(len(recording))], np.uint16)


def test_a_file_gets_one_verdict_though_its_writer_pauses(filmed, plates, tmp_path):
    np.save(tmp_path / "whole.npy", frames_of(plates.bad))
    content = (tmp_path / "whole.npy").read_bytes()

    def camera(folder):
        for piece in (content[:50], content[50:-9000], content[-9000:]):
            with (folder / "a.npy").open("ab") as file:
                file.write(piece)
            time.sleep(0.9)

    assert filmed(camera, fps=3)[0] == [("a.npy", "reject")]


def test_a_folder_of_frames_gets_one_verdict(filmed, plates, tmp_path):
    def camera(folder):
        (folder / "part7").mkdir()
        for index, frame in enumerate(frames_of(plates.bad)):
            tifffile.imwrite(folder / f"part7/{index:04d}.tif", frame)
            time.sleep(0.6 if index in (0, 40) else 0.005)

    told, batch = filmed(camera, settle_s=1.5, fps=3)
    assert told == [("part7", "reject")]
    assert len(batch.parts) == 1
    assert '"frames": 100' in (tmp_path / "out/part7/result.json").read_text()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not say who has a file open")
def test_a_file_that_is_still_held_open_waits(filmed, plates):
    def camera(folder):
        with (folder / "a.h5").open("wb", buffering=0) as file:
            file.write(plates.good.read_bytes())
            time.sleep(1.5)
            file.seek(0)
            file.write(plates.bad.read_bytes())

    assert filmed(camera)[0] == [("a.h5", "reject")]


def test_a_bad_file_fails_in_the_end_and_a_second_watch_resumes(filmed, plates, here):
    def camera(folder):
        (folder / "junk.seq").write_bytes(bytes(range(200)))
        plates.copy("good", folder / "a.h5.part").rename(folder / "a.h5")

    assert sorted(filmed(camera, settle_s=0.1)[0]) == [("a.h5", "accept"), ("junk.seq", "failed")]
    told, batch = filmed(lambda folder: (folder / "junk.seq").unlink())
    assert (told, batch.counts, here.count("a.h5")) == ([], {"accept": 1}, 1)
