"""Writes the files beside it with NumPy and Pillow, for real_files_test.cpp.

All arrays hold the numbers 0 to 23 as [2, 3, 4]. All pictures show six greys in two rows of three.
"""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

HERE = Path(__file__).parent
NUMBERS = np.arange(24).reshape(2, 3, 4)
GREYS = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)


def write_arrays() -> None:
    floats = NUMBERS.astype(np.float32)
    for name, array, version in [
        ("plain", floats, 1),
        ("version2", floats, 2),
        ("version3", floats, 3),
        ("fortran", np.asfortranarray(floats), 1),
        ("big_endian", floats.astype(">f4"), 1),
        ("float64", NUMBERS.astype(np.float64), 1),
        ("int64", NUMBERS.astype(np.int64), 1),
        ("fortran_big_endian_float64", np.asfortranarray(NUMBERS.astype(">f8")), 3),
    ]:
        with (HERE / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, (version, 0))


def write_pictures() -> None:
    # Squares of eight pixels come through JPEG unchanged.
    pixels = GREYS.repeat(8, 0).repeat(8, 1)
    grey = Image.fromarray(pixels)
    alpha = grey.transpose(Image.Transpose.ROTATE_180)
    paletted = grey.convert("RGB").quantize(6)
    grey.convert("RGB").save(HERE / "plain.png")
    grey.save(HERE / "grey.png")
    grey.save(HERE / "grey_keyed.png", transparency=51)
    Image.fromarray(pixels.astype(np.uint16) * 257).save(HERE / "grey16.png")
    Image.merge("LA", (grey, alpha)).save(HERE / "grey_alpha.png")
    Image.merge("RGBA", (grey, grey, grey, alpha)).save(HERE / "alpha.png")
    paletted.save(HERE / "paletted.png", bits=4)
    paletted.save(HERE / "paletted_alpha.png", transparency=bytes([0, 128]))
    grey.convert("RGB").save(HERE / "progressive.jpg", quality=100, progressive=True)
    grey.convert("CMYK").save(HERE / "cmyk.jpg", quality=100, optimize=True)

    for orientation in range(2, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[ExifTags.Base.Make] = "Camera"
        # Turning by 6 undoes 8, and each of the others undoes itself.
        exif[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
        stored = Image.fromarray(pixels)
        stored.info["exif"] = exif.tobytes()
        ImageOps.exif_transpose(stored, in_place=True)
        exif[ExifTags.Base.Orientation] = orientation
        stored.save(HERE / f"turned{orientation}.jpg", quality=100, optimize=True, exif=exif)
        if orientation == 6:
            stored.save(HERE / "turned6.png", exif=exif)


if __name__ == "__main__":
    write_arrays()
    write_pictures()
