"""Compares upscaler.onnx, run by ONNX Runtime, with bicubic scaling on frames it never saw."""

import argparse
import math
from pathlib import Path

import numpy as np
import onnxruntime
from frames import draw_pair
from PIL import Image

FOLDER = Path(__file__).parent
UNSEEN_SEEDS = range(1000, 1032)  # train.py draws from 0 up
SAMPLE_SEED = 1000


def psnr(image: Image.Image, truth: Image.Image) -> float:
    """In decibels, over the 8-bit red, green and blue of every pixel."""
    error = np.asarray(image, np.float64) - np.asarray(truth, np.float64)
    return 10 * math.log10(255**2 / np.mean(error**2))


def upscale(model: onnxruntime.InferenceSession, frame: Image.Image) -> Image.Image:
    image = np.asarray(frame, np.float32).transpose(2, 0, 1)[None] / 255
    (upscaled,) = model.run(["upscaled"], {"image": image})
    return Image.fromarray((upscaled[0].transpose(1, 2, 0) * 255).round().astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save-sample", action="store_true", help="write frame.png and truth.png")
    if parser.parse_args().save_sample:
        for name, image in zip(("frame.png", "truth.png"), draw_pair(SAMPLE_SEED), strict=True):
            image.save(FOLDER / name, optimize=True)

    model = onnxruntime.InferenceSession(FOLDER / "upscaler.onnx")
    scores = []
    for seed in UNSEEN_SEEDS:
        frame, truth = draw_pair(seed)
        bicubic = psnr(frame.resize(truth.size, Image.Resampling.BICUBIC), truth)
        learnt = psnr(upscale(model, frame), truth)
        scores.append((bicubic, learnt))
        print(f"seed {seed}: bicubic {bicubic:.3f} dB, upscaler {learnt:.3f} dB")
    bicubic, learnt = np.mean(scores, axis=0)
    print(f"mean: bicubic {bicubic:.2f} dB, upscaler {learnt:.2f} dB")
    print(f"smallest gain: {np.diff(scores).min():.2f} dB")


if __name__ == "__main__":
    main()
