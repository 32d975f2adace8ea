"""Denoising and lossy compression beside graph cuts, total variation, BayesShrink and JPEG."""

import io
from pathlib import Path

import maxflow
import numpy as np
import skimage.color
import skimage.data
from PIL import Image
from skimage.restoration import denoise_tv_chambolle, denoise_wavelet
from timing import report, run_parts, timed

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.families.balls.family import BALL
from kcomplex.families.symbols.forward_backward import HMM, posteriors
from planted import scenes, sources

PHOTOGRAPHS = ("camera", "astronaut", "coins", "moon", "chelsea", "brick", "gravel")
EIGHT_NEIGHBOURS = np.array([[0, 0, 0], [0, 0, 1], [0.707, 1, 0.707]])
FOUR_NEIGHBOURS = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]])


def photograph(name: str) -> np.ndarray:
    """One of scikit-image's bundled photographs, in grey."""
    image = getattr(skimage.data, name)()
    return image if image.ndim == 2 else np.rint(255 * skimage.color.rgb2gray(image)).astype("u1")


def squared_error(found: np.ndarray, clean: np.ndarray) -> float:
    """The mean, in floats."""
    return float(np.mean(np.square(found.astype(float) - clean)))


def graph_cut(noisy: np.ndarray, weight: float, neighbours: np.ndarray) -> np.ndarray:
    """The exact most probable picture under an Ising prior."""
    graph = maxflow.Graph[float]()
    nodes = graph.add_grid_nodes(noisy.shape)
    graph.add_grid_edges(nodes, weight, neighbours, symmetric=True)
    graph.add_grid_tedges(nodes, 1.0 - noisy, 1.0 * noisy)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def tuned_errors(noisy: np.ndarray, clean: np.ndarray) -> int:
    """The fewest errors of either peer, with its weight chosen by looking at the clean picture."""
    found = [denoise_tv_chambolle(1.0 * noisy, w) > 0.5 for w in np.geomspace(0.2, 1.6, 10)]
    for neighbours in (FOUR_NEIGHBOURS, EIGHT_NEIGHBOURS):
        found += [graph_cut(noisy, w, neighbours) for w in np.geomspace(0.15, 1.5, 10)]
    return min(np.count_nonzero(each != clean) for each in found)


def binary(_data: Path) -> None:
    """Mean errors left in flipped pictures; the target is the tuned peers'."""
    crosses = [scenes.cross(64, degrees) for degrees in range(5, 45, 4)]
    drawings = [scenes.shapes(256, seed=seed) for seed in range(3)]
    horse = [skimage.data.horse().astype(np.uint8)]
    for name, pictures, share in [
        *[("rotated cross, 64²", crosses, share) for share in (0.1, 0.2)],
        *[("discs and polygons, 256²", drawings, share) for share in (0.03, 0.1, 0.2)],
        ("a horse's outline", horse, 0.1),
    ]:
        pairs = [(sources.flipped(x, share, seed).values, x) for seed, x in enumerate(pictures)]
        ours = np.mean([np.count_nonzero(kc.denoise(y) != x) for y, x in pairs])
        peers = np.mean([tuned_errors(y, x) for y, x in pairs])
        report(f"{name}, {share:.0%} flipped", ours, at_most=round(peers, 1))


def chains(_data: Path) -> None:
    """Errors over those of forward-backward with the true parameters."""
    for n, switch, flip in [(100_000, 0.01, 0.1), (10_000, 0.01, 0.1), (100_000, 0.002, 0.3)]:
        truth = HMM(*(np.array([[1 - p, p], [p, 1 - p]]) for p in (switch, flip)))
        ours = oracle = 0
        for seed in range(5):
            clean = scenes.runs(n, switch, seed=seed)
            noisy = sources.flipped(clean, flip, seed + 100).values
            ours += np.count_nonzero(kc.denoise(noisy) != clean)
            oracle += np.count_nonzero(posteriors(truth, noisy).argmax(axis=1) != clean)
        report(f"{n:,} symbols, switching {switch}, flipped {flip}", ours / oracle, at_most=1.05)


def signals(_data: Path) -> None:
    """Squared error over BayesShrink's, on 2,048 values."""
    rng = np.random.default_rng(0)
    for name, clean in scenes.donoho_johnstone(2048).items():
        for ratio in (7, 3):
            copies = clean + rng.normal(size=(8, clean.size)) / ratio
            ours = sum(squared_error(kc.denoise(noisy), clean) for noisy in copies)
            for wavelet in ("db1", "sym8"):  # The first is scikit-image's default.
                peer = sum(
                    squared_error(denoise_wavelet(y, wavelet=wavelet), clean) for y in copies
                )
                report(f"{name}, signal / noise = {ratio}, {wavelet}", ours / peer, at_most=0.7)


def photographs(_data: Path) -> None:
    """Squared error over BayesShrink's, with Gaussian noise; and the change to clean ones."""
    rng = np.random.default_rng(0)
    for name in PHOTOGRAPHS:
        clean = photograph(name)
        for sigma in (10, 25):
            noisy = clean + sigma * rng.normal(size=clean.shape)
            ours = squared_error(kc.denoise(noisy), clean)
            peer = squared_error(denoise_wavelet(noisy), clean)
            report(f"{name}, σ = {sigma}", ours / peer, at_most=0.7)
        change = squared_error(kc.denoise(clean), clean) ** 0.5
        report(f"{name}, clean: root mean square change, in grey levels", change)


def counts(_data: Path) -> None:
    """Poisson pictures: dB of error above that of denoising their roots, at the worst peak."""
    rng = np.random.default_rng(0)
    for name in PHOTOGRAPHS:
        losses = []
        for peak in (5, 30, 200, 2000):
            clean = photograph(name)[::2, ::2][:160, :160] / 255 * peak
            noisy = rng.poisson(clean).astype(float)  # Integers would come back rounded.
            by_roots = kc.denoise(np.sqrt(noisy + 3 / 8)) ** 2 - 1 / 8
            losses.append(squared_error(kc.denoise(noisy), clean) / squared_error(by_roots, clean))
        report(name, 10 * np.log10(max(losses)), at_most=0.5)


def jpeg_near(image: np.ndarray, bits: float) -> tuple[int, np.ndarray]:
    """The size and pixels of the JPEG, with optimised tables, that is nearest this size."""
    files = []
    for quality in range(1, 70):
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        files.append(file.getvalue())
    nearest = min(files, key=lambda content: abs(8 * len(content) - bits))
    return 8 * len(nearest), np.asarray(Image.open(io.BytesIO(nearest)))


def lossy(_data: Path) -> None:
    """Squared error over JPEG's at the same size, near 0.25 bits a pixel."""
    for name in PHOTOGRAPHS:
        image = photograph(name)
        bits, decoded = jpeg_near(image, 0.25 * image.size)
        ratio = squared_error(kc.denoise(image, bits=bits), image) / squared_error(decoded, image)
        report(f"{name}, {bits / image.size:.3f} bits a pixel", ratio, at_most=1)


def speed(_data: Path) -> None:
    """Seconds, warm."""
    rng = np.random.default_rng(0)
    camera = photograph("camera")
    for side, n, most in [(256, 100_000, 3), (1024, 1 << 20, 30)]:
        grey = np.asarray(Image.fromarray(camera).resize((side, side)))
        doppler = 70 * scenes.donoho_johnstone(n)["doppler"]
        for name, data in {
            f"binary picture, {side}²": sources.flipped(scenes.shapes(side), 0.1).values,
            f"grey picture, {side}²": np.clip(rng.normal(grey, 20), 0, 255).astype(np.uint8),
            f"string, {n:,}": sources.flipped(scenes.runs(n, 0.01), 0.1, 1).values,
            f"signal, {n:,}": sources.rounded_noise(doppler, 10).values,
        }.items():
            repeats = 2 if side == 256 else 1
            seconds = timed(lambda data=data: kc.denoise(data), repeats)[0]
            report(f"denoise: {name}", seconds, at_most=most)
            report(f"ball family: {name}", timed(lambda d=data: BALL.fits(as_data(d)), repeats)[0])
            if side == 256:
                seconds = timed(lambda data=data: kc.structure_function(data), repeats)[0]
                report(f"structure_function: {name}", seconds, at_most=most)


if __name__ == "__main__":
    run_parts(__doc__, binary, chains, signals, photographs, counts, lossy, speed)
