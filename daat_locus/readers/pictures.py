"""Photos and scans, by OCR."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter, ImageOps, ImageSequence

from daat_locus.readers.document import Document, Options

SMALLEST, LARGEST = 48, 2000


def read(path: Path, options: Options) -> Document:
    document = Document()
    with Image.open(path) as picture:
        picture.draft("RGB", (LARGEST, LARGEST))
        frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
        for number, frame in enumerate(frames, 1):
            if max(frame.size) < SMALLEST:
                continue
            if not options.scans_left:
                document.has_scans_left = True
                document.omitted.append(f"from page {number} on (past the limit of pages for OCR)")
                break
            options.scans_left -= 1
            document.parts.append((f"page {number}", recognise(ImageOps.exif_transpose(frame))))
    if not document.text and not document.omitted:
        document.omitted.append("the picture itself, in which no text was made out")
    return document


@functools.cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def _slope(picture: Image.Image) -> float:
    """A photo is seldom straight. Turned the right way, its lines of text give the sharpest bands of ink."""
    small = picture.convert("L")
    small.thumbnail((700, 700))
    ink = small.filter(ImageFilter.FIND_EDGES).crop((2, 2, small.width - 2, small.height - 2))

    def sharpness(degrees: float) -> float:
        return float((np.diff(np.asarray(ink.rotate(degrees), float).sum(axis=1)) ** 2).sum())

    return math.tan(math.radians(max((step / 2 for step in range(-24, 25)), key=sharpness)))


def recognise(picture: Image.Image) -> str:
    """Pieces on one line stay together, so that a price stays beside its item."""
    picture = picture.convert("RGBA")
    picture.thumbnail((LARGEST, LARGEST))
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    if not (result := _engine()(picture)).txts:
        return ""
    slope = _slope(picture)
    pieces = [
        (box[:, 1].mean() - slope * box[:, 0].mean(), box[3][1] - box[0][1], box[0][0], text)
        for box, text in zip(result.boxes, result.txts, strict=True)
    ]
    lines: list[tuple[float, list[tuple[float, str]]]] = []
    for level, height, start, text in sorted(pieces):
        if not lines or level - lines[-1][0] > height / 2:
            lines.append((level, []))
        lines[-1][1].append((start, text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for _, line in lines)
