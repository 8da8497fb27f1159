"""Writes the kinds of TIFF that Pillow reads but cannot write."""

import io
import struct
import zlib

import numpy as np


def write_tiff(*pages, order="<", big=False):
    """Each page is its tags and its strips or tiles. Directories come before their data, so a cut spares them."""
    link, count = ("Q", "Q") if big else ("I", "H")
    room = struct.calcsize(link)
    out = bytearray(b"II" if order == "<" else b"MM")
    out += struct.pack(f"{order}HHH", 43, 8, 0) if big else struct.pack(f"{order}H", 42)
    last_link = len(out)
    out += bytes(room)
    for tags, blocks in pages:
        offsets, lengths = (324, 325) if 322 in tags else (273, 279)
        tags = {tag: np.atleast_1d(value).tolist() for tag, value in tags.items()}
        tags |= {offsets: [0] * len(blocks), lengths: [len(block) for block in blocks]}
        spill_at = len(out) + struct.calcsize(count) + len(tags) * (4 + 2 * room) + room
        data_at = spill_at + 4 * sum(map(len, tags.values()))
        tags[offsets] = (data_at + np.cumsum([0, *tags[lengths][:-1]])).tolist()
        if 513 in tags:
            tags[513] = [data_at]
        struct.pack_into(order + link, out, last_link, len(out))
        out += struct.pack(order + count, len(tags))
        spilled = b""
        for tag, values in sorted(tags.items()):
            kind, code = (4, "I") if tag in (254, 513, 514, offsets, lengths) else (3, "H")
            data = struct.pack(f"{order}{len(values)}{code}", *values)
            if len(data) > room:
                data, spilled = struct.pack(order + link, spill_at + len(spilled)), spilled + data
            out += struct.pack(f"{order}HH{link}", tag, kind, len(values)) + data.ljust(room, b"\0")
        last_link = len(out)
        out += bytes(room) + spilled.ljust(data_at - spill_at, b"\0") + b"".join(blocks)
    return bytes(out)


def plain_page(pixels, tags=None, *, tiled=False, planes=False, deflate=False):
    """In tiles of 32x16, or strips of 16 rows. The samples keep the array's byte order."""
    pixels = np.atleast_3d(pixels)
    height, width, samples = pixels.shape
    own = {256: width, 257: height, 258: [8 * pixels.itemsize] * samples, 259: 8 if deflate else 1}
    own |= {262: 2 if samples > 2 else 1, 277: samples, 284: 1 + planes} | ({322: 32, 323: 16} if tiled else {278: 16})
    if tiled:
        pixels = np.pad(pixels, [(0, -height % 16), (0, -width % 32), (0, 0)])
    step = 32 if tiled else width
    blocks = [
        plane[top : top + 16, left : left + step].tobytes()
        for plane in (np.moveaxis(pixels, 2, 0) if planes else [pixels])
        for top in range(0, height, 16)
        for left in range(0, width, step)
    ]
    return own | (tags or {}), [zlib.compress(block) if deflate else block for block in blocks]


def old_jpeg_page(image, tags=None, *, subsampling=2):
    """A whole JPEG file as the only strip."""
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", subsampling=subsampling)
    samples = len(image.getbands())
    own = {256: image.width, 257: image.height, 258: [8] * samples, 259: 6, 262: 6 if samples == 3 else 1}
    own |= {277: samples, 278: image.height, 512: 1, 513: 0, 514: jpeg.tell()}
    return own | (tags or {}), [jpeg.getvalue()]
