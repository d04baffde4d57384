"""A case's picture in the index, from the key slices of its report."""

import base64
import io

from PIL import Image, ImageDraw

from btrsuper.outputs.key_slices import KeySlices

SIDE = 220  # pixels


def thumbnail(key_slices: KeySlices) -> bytes:
    """The first two slices side by side: the dominant lesion and its largest extent, or else the midline."""
    picture = Image.new("RGB", (2 * SIDE, SIDE))
    draw = ImageDraw.Draw(picture)
    for left, one in zip((0, SIDE), key_slices.slices, strict=False):
        with Image.open(io.BytesIO(base64.b64decode(one.jpeg_base64))) as image:
            picture.paste(image.resize((SIDE, SIDE), Image.Resampling.LANCZOS), (left, 0))
        draw.text((left + 4, 3), one.title.partition(":")[0], font_size=11)
        draw.text((left + 4, SIDE // 2), one.left_mark, font_size=12, anchor="lm")
        draw.text((left + SIDE - 4, SIDE // 2), one.right_mark, font_size=12, anchor="rm")
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85, subsampling=0)
    return encoded.getvalue()
