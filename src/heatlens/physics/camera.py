"""Film a solved plate with an imperfect camera."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from heatlens.physics.response import Response
from heatlens.physics.scene import Camera, Scene
from heatlens.physics.surface import pools, smooth_noise
from heatlens.progress import track

COUNT_K = 0.02
STUCK_ABOVE = 2000  # counts by which a hot pixel passes the ceiling: the largest value is not where frames saturate
BLOCK_VALUES = 1 << 20  # frames are made in blocks that fit the processor's cache
RAW_FULL_SCALE = 2**14 - 1
RAW_PEDESTAL = 1500  # the counts of a view at ambient temperature
RAW_GAIN_SPREAD = 0.01  # between pixels, left over after a poor non-uniformity correction
PLANCK_K = 1439.0  # the second radiation constant over a wavelength of 10 µm
GLARE_ELSEWHERE = 0.15  # the diffuse reflection of the lamps, against their mirror image
DTYPES = {"calibrated": np.uint16, "raw": np.uint16, "8-bit": np.uint8, "exact": np.float32}


def film(scene: Scene, response: Response, part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the (frames, rows, columns) that the scene's camera records. `part` is the share of each pixel on it."""
    camera, times = scene.camera, scene.camera.times
    weights, maps = response.weights(scene, times), response.rises
    if camera.output == "exact":
        return np.tensordot(weights, maps, 1) + np.float32(camera.ambient_c)

    size = part.shape
    ambient = camera.ambient_c + camera.ambient_spread_k * smooth_noise(rng, size, min(size) / 6)
    glare = (GLARE_ELSEWHERE + (1 - GLARE_ELSEWHERE) * pools(scene.heating.glare, size)) * part
    weights = np.column_stack([weights, np.ones(len(times)), _glow_k(scene, times)]).astype(np.float32)
    maps = ndimage.gaussian_filter(
        np.concatenate([maps, [ambient, glare]], dtype=np.float32), camera.blur_px, axes=(1, 2)
    )

    pattern = (camera.pattern_k * rng.standard_normal(size) + camera.stripes_k * rng.standard_normal(size[1])).astype(
        "f4"
    )
    jump = camera.shutter_jump_k * (
        1 + 0.25 * smooth_noise(rng, size, min(size) / 4) + 0.05 * rng.standard_normal(size)
    )
    closed = int(np.searchsorted(times, camera.shutter_at_s or np.inf))
    drift = np.maximum(times, 0)[:, None] / times[-1] * camera.drift_px[::-1]
    digitise = _digitiser(camera, rng)

    frames = np.empty((len(times), *size), DTYPES[camera.output])
    starts = range(0, len(times), max(BLOCK_VALUES // part.size, 1))
    for start in track(starts, "Filming", len(starts)):
        block = slice(start, start + starts.step)
        seen = np.tensordot(weights[block], maps, 1)
        if drift.any():
            seen = np.array([_shifted(frame, by) for frame, by in zip(seen, drift[block], strict=True)])
        seen += pattern
        seen[max(closed - start, 0) :] += jump
        frames[block] = digitise(seen, _noise(camera, len(seen), rng))
    if closed:
        frames[closed : closed + camera.shutter_frames] = frames[closed - 1]
    return frames


def _glow_k(scene: Scene, times: np.ndarray) -> np.ndarray:
    """How much warmer the lamps' mirror image looks at each time."""
    heating = scene.heating
    glow = (times > 0) * np.exp(-np.maximum(times - scene.heating_s, 0) / heating.afterglow_s)
    if heating.frequency_hz:
        glow *= np.sin(np.pi * heating.frequency_hz * times) ** 2
    return glow * (heating.glare_k if heating.glare else 0)


def _shifted(frame: np.ndarray, by_px: np.ndarray) -> np.ndarray:
    """Move a frame by (rows, columns). Linear interpolation is what a pixel's own area does to a moving picture."""
    for axis, by in enumerate(by_px):
        whole, share = divmod(by, 1)
        source = np.arange(frame.shape[axis]) - int(whole)
        near, far = (frame.take(index, axis, mode="clip") for index in (source, source - 1))
        frame = near + np.float32(share) * (far - near)
    return frame


def _noise(camera: Camera, count: int, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((count, camera.rows, camera.columns), np.float32)
    noise *= camera.noise_k
    lines = rng.normal(0, camera.row_noise_k, (count, camera.rows, 1)) + rng.normal(0, camera.flicker_k, (count, 1, 1))
    noise += lines.astype(np.float32)
    return noise


def _digitiser(camera: Camera, rng: np.random.Generator) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Return the function from a block's temperatures in °C and its noise in K to whole counts."""
    size = camera.rows, camera.columns
    top = {"raw": RAW_FULL_SCALE, "8-bit": 255}.get(camera.output, round(camera.ceiling_c / COUNT_K))
    rows, columns = np.nonzero(rng.random(size) < camera.dead_share)
    stuck_at = rng.choice([0, top + STUCK_ABOVE * (camera.output == "calibrated")], len(rows))
    ambient, warmer, ceiling = _radiance(np.array([camera.ambient_c, camera.ambient_c + 1, camera.ceiling_c + 1]))
    counts_per_radiance = (RAW_FULL_SCALE - RAW_PEDESTAL) / (ceiling - ambient)
    gain = (counts_per_radiance * (1 + RAW_GAIN_SPREAD * rng.standard_normal(size))).astype(np.float32)

    def digitise(celsius: np.ndarray, noise_k: np.ndarray) -> np.ndarray:
        if camera.output == "raw":
            counts = RAW_PEDESTAL + gain * (_radiance(celsius) - float(ambient) + float(warmer - ambient) * noise_k)
        elif camera.output == "8-bit":
            counts = np.minimum(celsius + noise_k, camera.ceiling_c)
            counts -= counts.min(axis=(1, 2), keepdims=True)
            counts *= top / np.maximum(counts.max(axis=(1, 2), keepdims=True), COUNT_K)
        else:
            counts = (celsius + noise_k) / COUNT_K
        np.rint(counts, out=counts).clip(0, top, out=counts)
        counts[:, rows, columns] = stuck_at
        return counts

    return digitise


def _radiance(celsius: np.ndarray) -> np.ndarray:
    return 1 / np.expm1(PLANCK_K / (celsius + 273.15))
