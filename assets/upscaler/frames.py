"""Draws the frames of an imaginary platform game. A seed decides everything in a frame."""

import colorsys
import math
import random
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 640, 360
SUPERSAMPLING = 3

Colour = tuple[int, int, int]
Point = tuple[float, float]

WHITE: Colour = (250, 250, 245)
INK: Colour = (28, 24, 38)
GOLD: Colour = (255, 204, 52)
PLACES = ("Amber Hills", "Windy Pass", "Old Quarry", "Fox Hollow", "Sky Bridge", "Jade Valley")
COUNTERS = ("SCORE", "Best", "XP", "GEMS", "Distance")


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def mix(a: Colour, b: Colour, share_of_b: float) -> Colour:
    red, green, blue = (round(x + (y - x) * share_of_b) for x, y in zip(a, b, strict=True))
    return red, green, blue


class Canvas:
    """Anti-aliased shapes, placed in the pixels of the full-resolution frame."""

    def __init__(self, top: Colour, bottom: Colour) -> None:
        rows = np.linspace(top, bottom, HEIGHT * SUPERSAMPLING).round().astype(np.uint8)
        self._image = Image.fromarray(rows[:, None].repeat(WIDTH * SUPERSAMPLING, axis=1))
        self._draw = ImageDraw.Draw(self._image)

    @staticmethod
    def _scaled(points: Sequence[Point]) -> list[Point]:
        return [(x * SUPERSAMPLING, y * SUPERSAMPLING) for x, y in points]

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.polygon(self._scaled(points), colour)

    def line(self, points: Sequence[Point], colour: Colour, width: float) -> None:
        self._draw.line(self._scaled(points), colour, round(width * SUPERSAMPLING), "curve")

    def oval(self, x: float, y: float, rx: float, ry: float, colour: Colour, edge: int = 0) -> None:
        corners = self._scaled([(x - rx, y - ry), (x + rx, y + ry)])
        self._draw.ellipse(corners, colour, INK, edge * SUPERSAMPLING)

    def box(self, corner: Point, size: Point, colour: Colour, radius: float = 0) -> None:
        corners = self._scaled([corner, (corner[0] + size[0], corner[1] + size[1])])
        self._draw.rounded_rectangle(corners, round(radius * SUPERSAMPLING), colour)

    def text(self, at: Point, words: str, size: int, colour: Colour, anchor: str = "la") -> None:
        self._draw.text(
            self._scaled([at])[0],
            words,
            colour,
            ImageFont.load_default(size * SUPERSAMPLING),
            anchor,
            stroke_width=SUPERSAMPLING + 1,
            stroke_fill=INK,
        )

    def frame(self) -> Image.Image:
        return self._image.reduce(SUPERSAMPLING)


class Scene:
    """Paints one frame, from back to front."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.between = self.random.uniform
        self.night = self.random.random() < 0.25
        hue = self.between(0.52, 0.75)
        self.horizon = hsv(hue + self.random.choice((-0.05, 0.4)), 0.3, 0.5 if self.night else 1)
        self.leaf = hsv(self.between(0.05, 0.45), self.between(0.5, 0.8), self.between(0.55, 0.85))
        self.stone = hsv(self.between(-0.3, 0.12), self.between(0.2, 0.6), self.between(0.5, 0.8))
        self.tile = self.between(22, 36)
        self.canvas = Canvas(hsv(hue, 0.7, 0.2 if self.night else 0.85), self.horizon)

    def any_colour(self) -> Colour:
        return hsv(self.random.random(), self.between(0.5, 0.9), self.between(0.7, 1))

    def sky(self) -> None:
        for _ in range(90 if self.night else 0):
            radius = self.between(0.5, 1.4)
            self.canvas.oval(self.between(0, WIDTH), self.between(0, 200), radius, radius, WHITE)
        radius = self.between(14, 28)
        sun = WHITE if self.night else mix(GOLD, WHITE, 0.5)
        self.canvas.oval(self.between(60, 580), self.between(55, 100), radius, radius, sun)
        for _ in range(self.random.randint(3, 6)):
            x, y, size = self.between(0, WIDTH), self.between(40, 130), self.between(8, 18)
            for drop, colour in ((3, mix(WHITE, self.horizon, 0.7)), (0, WHITE)):
                for along, share in ((-1.5, 0.55), (-0.6, 0.9), (0.5, 1.1), (1.6, 0.6)):
                    puff = size * share
                    self.canvas.oval(
                        x + along * size, y + drop - puff / 2, puff, puff * 0.7, colour
                    )

    def mountains(self) -> None:
        for _ in range(7):
            x, peak, half = self.between(0, WIDTH), self.between(90, 170), self.between(150, 260)
            rock = mix(mix(self.stone, INK, 0.3), self.horizon, self.between(0.45, 0.65))
            foot = peak + 220
            self.canvas.polygon([(x - half, foot), (x, peak), (x + half, foot)], rock)
            shade = [(x + half / 5, foot), (x, peak), (x + half, foot)]
            self.canvas.polygon(shade, mix(rock, INK, 0.15))
            hem = [
                (x + i * half / 20, peak + 22 + i % 2 * self.between(-7, 0)) for i in range(-2, 3)
            ]
            self.canvas.polygon([(x, peak), *hem], mix(WHITE, self.horizon, 0.2))

    def hills(self, level: float, haze: float) -> None:
        waves = [(self.between(0.6, 1.4) / span, self.between(0, 7), span / 6) for span in (90, 35)]
        ridge = [
            (x, level + sum(height * math.sin(x * rate + phase) for rate, phase, height in waves))
            for x in range(0, WIDTH + 1, 4)
        ]
        colour = mix(mix(self.leaf, INK, 0.25), self.horizon, haze)
        self.canvas.polygon([*ridge, (WIDTH, HEIGHT), (0, HEIGHT)], colour)
        for x, y in self.random.sample(ridge, 14):
            self.tree(x, y + 4, self.between(30, 55) * (1 - haze), mix(colour, INK, 0.2))

    def tree(self, x: float, y: float, height: float, colour: Colour) -> None:
        self.canvas.line([(x, y), (x, y - height / 2)], mix(colour, INK, 0.5), height / 10)
        conifer = self.random.random() < 0.6
        for tier in range(3):
            base, half = y - height * (0.2 + tier * 0.22), height * (0.3 - tier * 0.06)
            lit = mix(colour, WHITE, tier * 0.07)
            if conifer:
                top = (x, base - height * 0.4)
                self.canvas.polygon([(x - half, base), top, (x + half, base)], lit)
            else:
                self.canvas.oval(x + self.between(-3, 3), base - half, half * 1.1, half * 0.9, lit)

    def block(self, x: float, y: float, grassy: bool) -> None:
        size = self.tile
        self.canvas.box((x, y), (size, size), mix(self.stone, INK, 0.6))
        for left, top, width in ((0, 0, 0.5), (0.5, 0, 0.5), (0, 0.5, 0.7), (0.7, 0.5, 0.3)):
            brick = mix(self.stone, INK, self.between(0, 0.3))
            at = (x + left * size + 0.7, y + top * size + 0.7)
            self.canvas.box(at, (width * size - 1.7, size / 2 - 1.7), mix(brick, WHITE, 0.25), 2)
            self.canvas.box((at[0], at[1] + 1.5), (width * size - 1.7, size / 2 - 3.2), brick, 2)
        if not grassy:
            return
        fringe = [(x + i * size / 6, y + 5 + i % 2 * 4) for i in range(7)]
        self.canvas.polygon([(x, y - 1), *fringe, (x + size, y - 1)], self.leaf)
        for _ in range(3):
            root = self.between(x + 2, x + size - 2)
            tip = (root + self.between(-4, 4), y - self.between(4, 10))
            self.canvas.polygon([(root - 1.3, y), tip, (root + 1.3, y)], mix(self.leaf, WHITE, 0.2))
            if self.random.random() < 0.12:
                self.canvas.oval(*tip, 2.2, 2.2, self.any_colour())

    def terrain(self) -> list[Point]:
        """Returns the places where something can stand."""
        places: list[Point] = []
        left, bottom, depth = -self.between(0, self.tile), HEIGHT + self.between(0, 10), 2
        for column in range(math.ceil(WIDTH / self.tile) + 1):
            x = left + column * self.tile
            if column % 3 == 0:
                depth = min(max(depth + self.random.randint(-1, 1), 1), 4)
            for row in range(1, depth + 1):
                self.block(x, bottom - row * self.tile, row == depth)
            places.append((x + self.tile / 2, bottom - depth * self.tile))
        for third in range(3):
            x, y = third * WIDTH / 3 + self.between(0, 80), self.between(115, 190)
            for column in range(self.random.randint(2, 4)):
                self.block(x + column * self.tile, y, True)
                places.append((x + (column + 0.5) * self.tile, y))
        return places

    def eyes(self, x: float, y: float, size: float) -> None:
        glance = self.between(-0.4, 0.4) * size
        for side in (-1.2, 1.2):
            self.canvas.oval(x + side * size, y, size, size * 1.25, WHITE)
            self.canvas.oval(x + side * size + glance, y, size / 2, size * 0.7, INK)

    def slime(self, x: float, y: float) -> None:
        size, colour = self.between(9, 15), self.any_colour()
        self.canvas.oval(x, y - size * 0.8, size * 1.15, size * 0.85, colour, 1)
        self.canvas.oval(x - size / 2, y - size * 1.25, 2.5, 1.5, mix(colour, WHITE, 0.7))
        self.eyes(x, y - size * 0.8, size / 4)

    def robot(self, x: float, y: float) -> None:
        colour = self.any_colour()
        for side in (-1, 1):
            self.canvas.line([(x + side * 3, y - 12), (x + side * self.between(3, 9), y)], INK, 3)
            hand = (x + side * 15, y - self.between(12, 32))
            self.canvas.line([(x + side * 6, y - 22), hand], INK, 2)
            self.canvas.oval(*hand, 3, 3, colour, 1)
        self.canvas.line([(x, y - 40), (x + 3, y - 49)], INK, 1)
        self.canvas.oval(x + 3, y - 49, 2.5, 2.5, GOLD, 1)
        for top, width in ((y - 26, 15), (y - 42, 21)):
            self.canvas.box((x - width / 2 - 1, top - 1), (width + 2, 17), INK, 5)
            self.canvas.box((x - width / 2, top), (width, 15), colour, 4)
        self.eyes(x, y - 35, 3.2)

    def crate(self, x: float, y: float) -> None:
        size, wood = self.between(18, 26), hsv(0.08, 0.6, self.between(0.6, 0.85))
        left, right, top = x - size / 2, x + size / 2, y - size
        self.canvas.box((left, top), (size, size), mix(wood, INK, 0.35))
        frame = [(left, top), (right, top), (right, y), (left, y), (left, top), (right, y)]
        self.canvas.line(frame, INK, 4.5)
        self.canvas.line(frame, wood, 2.5)

    def coin(self, x: float, y: float) -> None:
        half, y = self.between(3, 7), y - self.between(14, 30)
        self.canvas.oval(x, y, half, 7.5, GOLD, 1)
        self.canvas.line([(x, y - 3.5), (x, y + 3.5)], mix(GOLD, INK, 0.4), 1.5)

    def hud(self) -> None:
        x, y = self.between(8, 20), self.between(8, 16)
        for row in range(2):
            self.canvas.box((x, y + row * 15), (124, 12), INK, 6)
            bar = (self.between(30, 120), 8)
            self.canvas.box((x + 2, y + row * 15 + 2), bar, self.any_colour(), 4)
        size = self.random.randint(13, 22)
        world = f"{self.random.choice(PLACES)} {self.random.randint(1, 9)}"
        self.canvas.text((WIDTH / 2, y), world, size + 2, WHITE, "ma")
        score = f"{self.random.choice(COUNTERS)} {self.random.randrange(100_000):05}"
        self.canvas.text((WIDTH - x, y), score, size, GOLD, "ra")
        clock = f"{self.random.randrange(10)}:{self.random.randrange(60):02}"
        self.canvas.text((WIDTH - x, y + size + 4), clock, size, WHITE, "ra")

    def paint(self) -> Image.Image:
        self.sky()
        self.mountains()
        self.hills(self.between(215, 240), 0.5)
        self.hills(self.between(260, 285), 0.2)
        sprites = (self.robot, self.slime, self.slime, self.crate, self.coin, self.coin, self.coin)
        for index, place in enumerate(self.random.sample(self.terrain(), 13)):
            sprites[index % len(sprites)](*place)
        self.hud()
        return self.canvas.frame()


def draw_pair(seed: int) -> tuple[Image.Image, Image.Image]:
    """A frame at half resolution, each pixel the mean of four, and the same one in full."""
    truth = Scene(seed).paint()
    return truth.reduce(2), truth
