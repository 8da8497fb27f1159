"""What scanners and archives write, against Pillow: the rarer kinds of TIFF, XMP's orientation, and JPEG 2000."""

import base64
import io
import itertools
import json
import re
import struct
import subprocess
import zlib

import numpy as np
import openai
import pytest
from PIL import Image, PngImagePlugin
from serving import Server
from test_images import MEDIA, as_pillow_reads, decode, noise, save  # noqa: F401
from tiffs import old_jpeg_page, plain_page, write_tiff

# ruff: noqa: F811

SMOOTH = noise(width=6, height=4).resize((93, 61), Image.Resampling.BICUBIC)


def assert_read(decode, files, expected=None, tolerance=0):
    """The files are a dict by name. Without `expected`, Pillow reads each."""
    for (name, content), result in zip(files.items(), decode(*files.values()), strict=True):
        pixels = as_pillow_reads(content) if expected is None else expected[name]
        assert (result.refusal or result.notices) == [], name
        assert result.measured == result.size == [pixels.shape[1], pixels.shape[0]], name
        assert np.abs(result.pixels.astype(int) - pixels).max() <= tolerance, name


def test_old_style_jpeg(decode):
    files = {f"subsampling {n}": write_tiff(old_jpeg_page(SMOOTH, subsampling=n)) for n in range(3)}
    files |= {f"orientation {n}": write_tiff(old_jpeg_page(SMOOTH, {274: n})) for n in range(2, 9)}
    tags, (jpeg,) = old_jpeg_page(SMOOTH.resize((64, 64)), subsampling=1)
    tall = jpeg.replace(b"\3\1\x21\0", b"\3\1\x12\0", 1)  # Xerox's scanners halve the chroma's height alone.
    assert tall != jpeg
    files["subsampling 1x2"] = write_tiff((tags | {530: [1, 2]}, [tall]))
    files["tables apart"] = (MEDIA / "old_jpeg_scan.tif").read_bytes()
    assert_read(decode, files)
    tags, (grey,) = old_jpeg_page(SMOOTH.convert("L"), subsampling=0)  # Pillow reads this JPEG, but not in a TIFF.
    assert_read(decode, {"grey": write_tiff((tags, [grey]))}, {"grey": as_pillow_reads(grey)})


def test_ycbcr_without_jpeg(decode):
    files = {"whole": save(SMOOTH.convert("YCbCr"), "TIFF", compression="tiff_lzw")}
    for across, down in [(2, 2), (2, 1), (1, 2), (4, 4)]:
        strip = np.random.default_rng(0).bytes(32 * 16 // (across * down) * (across * down + 2))
        tags = {256: 32, 257: 32, 258: [8] * 3, 259: 8, 262: 6, 277: 3, 278: 16, 530: [across, down]}
        files[across, down] = write_tiff((tags, [zlib.compress(strip), zlib.compress(strip[::-1])]))
    assert_read(decode, files)


@pytest.mark.parametrize(("tiled", "planes"), list(itertools.product([False, True], repeat=2)))
def test_tiles_and_planes_give_the_pixels_of_a_plain_tiff(decode, tiled, planes):
    modes = {"L": {}, "LA": {338: 2}, "RGB": {}, "RGBA": {338: 2}, "RGBX": {338: 0}, "CMYK": {262: 5}}
    files, expected = {}, {}
    for name in itertools.product(modes, ["u1", "<u2", ">u2"], [False, True]):
        mode, kind, deflate = name
        image = noise(mode)
        pixels = np.asarray(image) if kind == "u1" else (np.asarray(image).astype(int) * 256 + 77).astype(kind)
        page = plain_page(pixels, modes[mode], tiled=tiled, planes=planes, deflate=deflate)
        files[name] = write_tiff(page, order=">" if kind == ">u2" else "<", big=deflate)
        expected[name] = as_pillow_reads(save(image, "TIFF"))
    assert_read(decode, files, expected)


def test_tiled_planes_of_other_kinds(decode):
    grey, colours = np.asarray(noise("L")), np.asarray(noise())
    palette = np.random.default_rng(0).integers(0, 256, 768) * 257
    alpha = np.maximum(grey, colours.max(axis=2))
    pages = {
        "white is zero": (grey, {262: 0}),
        "palette": (grey, {262: 3, 320: palette}),
        "on its side": (colours, {274: 6}),
        "premultiplied": (np.dstack([colours, alpha]), {338: 1}),
    }
    files = {name: write_tiff(plain_page(*page, tiled=True, planes=True)) for name, page in pages.items()}
    expected = {name: as_pillow_reads(write_tiff(plain_page(*page, deflate=True))) for name, page in pages.items()}
    assert_read(decode, files, expected, tolerance=1)


def test_tiles_of_jpeg_and_of_one_bit(decode):
    def compressed(mode, page):
        tags, tiles = page
        return write_tiff((tags | {259: 7}, [save(Image.frombytes(mode, (32, 16), tile), "JPEG") for tile in tiles]))

    files = {
        "YCbCr": compressed("RGB", plain_page(np.asarray(SMOOTH), {262: 6, 530: [2, 2]}, tiled=True)),
        "planes": compressed("L", plain_page(np.asarray(SMOOTH), tiled=True, planes=True)),
    }
    for planes in (False, True):
        tags, tiles = plain_page(np.asarray(noise("1")), {258: 1, 259: 8, 262: 0}, tiled=True, planes=planes)
        bits = [zlib.compress(np.packbits(np.frombuffer(tile, np.uint8))) for tile in tiles]
        files["one bit", planes] = write_tiff((tags, bits))
    assert_read(decode, files)


def test_12_bits_at_the_low_end_of_16_get_a_notice(decode):
    (result,) = decode(save(Image.fromarray(np.asarray(noise("I;16")) >> 4), "TIFF"))
    assert "looks black" in result.notices[0]


def test_a_fax_with_oblong_pixels_is_read_as_stored_with_a_notice(decode):
    fax = save(noise("1"), "TIFF", compression="group3", dpi=(204, 98))
    (result,) = decode(fax)
    np.testing.assert_array_equal(result.pixels, as_pillow_reads(fax))
    assert "oblong pixels" in result.notices[0]


@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"big": True}], ids=str)
def test_thumbnails_and_masks_are_not_pages(user, tiny_vl, tmp_path, options):
    def page(width, tags):
        return plain_page(np.asarray(noise(width=width)), tags)

    pages = [page(20, {254: 1}), page(64, {254: 2}), page(21, {254: 3}), page(64, {254: 4}), page(22, {255: 2})]
    pages += [old_jpeg_page(SMOOTH), page(23, {}), page(99, {254: 1})]
    (tmp_path / "a.tif").write_bytes(write_tiff(*pages, **options))
    (tmp_path / "one.tif").write_bytes(write_tiff(*pages[:3], **options))
    (tmp_path / "flagged.tif").write_bytes(write_tiff(pages[0], pages[2], **options))
    media = user.json("run", tiny_vl, "a.tif", "one.tif", "flagged.tif", "-p", "?", "--max-tokens", 1)["media"]
    found = [(item.get("page"), item["source_width"]) for item in media]
    assert found == [(1, 64), (2, 93), (3, 23), (4, 99), (None, 64), (1, 20), (2, 21)]
    user.run("batch", tiny_vl, "a.tif", "one.tif", "-p", "?", "-o", "out.jsonl", "--max-tokens", 1)
    ids = sorted(json.loads(line)["id"] for line in (tmp_path / "out.jsonl").read_text().splitlines())
    assert ids == [*(f"a.tif#page={number}" for number in range(1, 5)), "one.tif"]


def test_pages_that_link_in_a_circle_end(decode):
    tags, blocks = plain_page(np.asarray(noise()))
    tiff = bytearray(write_tiff((tags, blocks)))
    struct.pack_into("<I", tiff, 8 + 2 + 12 * (len(tags) + 2), 8)
    assert_read(decode, {"circle": bytes(tiff)})


def with_xmp(kind, xmp, orientation=None):
    exif = Image.Exif()
    exif.update({0x010F: "A maker"} | ({0x0112: orientation} if orientation else {}))
    if kind == "TIFF":
        return save(SMOOTH, kind, tiffinfo={**exif, 700: xmp.encode()}, compression="tiff_lzw")
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    exif = b"" if orientation is None else exif.tobytes()
    return save(SMOOTH, kind, xmp=xmp.encode(), pnginfo=text, exif=exif, quality=100, subsampling="4:4:4")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_xmp_gives_the_orientation_where_exif_does_not(decode, kind):
    forms = ['<rdf:Description tiff:Orientation="{}"/>', "<tiff:Orientation>{}</tiff:Orientation>"]
    packet = '<x:xmpmeta xmlns:x="adobe:ns:meta/">{}</x:xmpmeta>'.format
    files = {form.format(n): with_xmp(kind, packet(form.format(n))) for form in forms for n in range(10)}
    files |= {f"EXIF {n}": with_xmp(kind, packet(forms[0].format(6)), n) for n in (0, 1, 2, 3, 8)}
    assert as_pillow_reads(files[forms[0].format(6)]).shape[:2] == SMOOTH.size
    assert_read(decode, files, tolerance=3 if kind == "AVIF" else 0)


def test_xmp_may_follow_the_pixels_of_a_png(decode):
    png, chunk = save(SMOOTH, "PNG"), b'iTXtXML:com.adobe.xmp\0\0\0\0\0<a tiff:Orientation="8"/>'
    png = png[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[-12:]
    assert as_pillow_reads(png).shape[:2] == SMOOTH.size
    assert_read(decode, {"late": png})


@pytest.mark.parametrize("bare", [False, True])
def test_jpeg_2000(decode, bare):
    def write(image, **options):
        return save(image, "JPEG2000", no_jp2=bare, **options)

    files = {mode: write(noise(mode)) for mode in ("L", "LA", "RGB", "RGBA", "CMYK")}
    files["lossy"] = write(SMOOTH, irreversible=True, quality_layers=[20])
    files["tiles"] = write(SMOOTH, tile_size=(32, 32))
    files["offset"] = write(SMOOTH, tile_size=(64, 64), offset=(7, 9), tile_offset=(2, 3))
    files["no count of tile parts"] = re.sub(rb"(?s)(\xff\x90\0\n.{7})\x01", b"\\1\0", files["tiles"])
    files["signed"] = write(SMOOTH, signed=True)
    assert_read(decode, files)
    assert_read(decode, {"YCbCr": write(SMOOTH.convert("YCbCr"))}, tolerance=1)
    deep = noise("I;16")
    assert_read(decode, {"16 bits": write(deep)}, {"16 bits": np.dstack([np.asarray(deep) >> 8] * 3)})


@pytest.mark.parametrize(("pixel_format", "tolerance"), [("yuv420p", 1), ("rgb48le", 0), ("gray12le", 0)])
def test_jpeg_2000_that_pillow_cannot_write(decode, tmp_path, pixel_format, tolerance):
    shape = (48, 64, 3 if pixel_format == "rgb48le" else 1)
    bits = 12 if pixel_format == "gray12le" else 16
    levels = np.random.default_rng(0).integers(0, 1 << bits, shape, "<u2")
    source = ["-f", "rawvideo", "-pix_fmt", pixel_format, "-s", "64x48", "-i", "-", "-frames:v", "1"]
    command = ["ffmpeg", "-v", "error", *source, "-c:v", "jpeg2000", "-pred", "dwt53", tmp_path / "a.jp2"]
    subprocess.run(command, input=levels.tobytes(), check=True)
    top_bits = {"a": np.broadcast_to(levels >> (bits - 8), (48, 64, 3))}
    assert_read(decode, {"a": (tmp_path / "a.jp2").read_bytes()}, None if tolerance else top_bits, tolerance)


def test_jpeg_2000_with_a_palette(decode):
    def box(kind, data):
        return struct.pack(">I", 8 + len(data)) + kind + data

    image = noise().quantize(256)
    grey = save(Image.fromarray(np.asarray(image)), "JPEG2000")
    header = grey[grey.index(b"ihdr") - 4 : grey.index(b"colr") - 4] + box(b"colr", b"\1\0\0\0\0\0\x10")
    header += box(b"pclr", b"\1\0\3\7\7\7" + bytes(image.getpalette()))
    header += box(b"cmap", b"".join(struct.pack(">HBB", 0, 1, column) for column in range(3)))
    jp2 = grey[: grey.index(b"jp2h") - 4] + box(b"jp2h", header) + grey[grey.index(b"jp2c") - 4 :]
    assert Image.open(io.BytesIO(jp2)).mode == "P"
    assert_read(decode, {"palette": jp2})


def test_the_server_refuses_jpeg_2000(user, tiny_vl):
    url = "data:image/jp2;base64," + base64.b64encode(save(SMOOTH, "JPEG2000")).decode()
    with Server(user, tiny_vl) as server, pytest.raises(openai.BadRequestError, match="convert it to PNG"):
        server.chat({"type": "image_url", "image_url": {"url": url}}, "?", max_tokens=1)


SCANS = {
    "old JPEG": lambda: write_tiff(old_jpeg_page(SMOOTH)),
    "tiled planes": lambda: write_tiff(plain_page(np.asarray(SMOOTH), tiled=True, planes=True, deflate=True)),
    "JP2": lambda: save(SMOOTH, "JPEG2000"),
    "codestream in tiles": lambda: save(SMOOTH, "JPEG2000", no_jp2=True, tile_size=(32, 32)),
}


@pytest.mark.parametrize("name", SCANS)
def test_a_cut_off_scan_is_refused_or_whole(decode, name):
    whole = SCANS[name]()
    tile_starts = [
        at + past for at in range(len(whole)) if whole.startswith(b"\xff\x90", at) for past in (0, 2, 12, 14)
    ]
    lengths = [*range(20, len(whole), len(whole) // 60), *tile_starts, *range(len(whole) - 8, len(whole))]
    intact, *results = decode(whole, *(whole[:length] for length in lengths))
    for length, result in zip(lengths, results, strict=True):
        if result.refusal:
            assert "cut-off" in result.refusal and "\n" not in result.refusal, length
        else:
            assert np.array_equal(result.pixels, intact.pixels), length


def test_a_scan_that_is_closed_halfway_is_refused(decode):
    tags, (jpeg,) = old_jpeg_page(SMOOTH)
    half = jpeg[: len(jpeg) * 3 // 4]
    tiles = SCANS["codestream in tiles"]()
    files = [write_tiff((tags | {514: len(data)}, [data])) for data in (half, half + b"\xff\xd9")]
    files.append(tiles[: tiles.rindex(b"\xff\x90")] + b"\xff\xd9")
    assert ["cut-off" in str(result.refusal) for result in decode(*files)] == [True] * 3


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_with_a_wrong_byte_is_read_or_refused_quietly(decode, name):
    whole = SCANS[name]()
    results = decode(*(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in range(4, 220)))
    assert any(result.refusal for result in results)
