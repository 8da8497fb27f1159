"""Decoding against Pillow, and resizing against torchvision."""

import io
import json
import struct
import subprocess
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

MEDIA = Path(__file__).resolve().parents[1] / "data/media"
MANIFEST = [entry for entry in json.loads((MEDIA / "manifest.json").read_text()) if entry["kind"] == "image"]


def probe(build, out, arguments):
    done = subprocess.run([build / "media_probe", out, *map(str, arguments)], capture_output=True, check=True)
    assert done.stderr == b""
    results = [SimpleNamespace(**{"refusal": None, **json.loads(line)}) for line in done.stdout.splitlines()]
    for number, result in enumerate(results):
        if not result.refusal:
            result.pixels = np.fromfile(out / str(number), np.uint8).reshape(*result.size[::-1], 3)
    return results


@pytest.fixture
def decode(build, tmp_path):
    """Decodes the contents of several files in one run."""

    def run(*contents):
        paths = [tmp_path / f"file-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return probe(build, tmp_path, paths)

    return run


@pytest.fixture(scope="module")
def manifest_results(build, tmp_path_factory):
    names = [entry["file"] for entry in MANIFEST]
    results = probe(build, tmp_path_factory.mktemp("decoded"), [MEDIA / name for name in names])
    return dict(zip(names, results, strict=True))


def noise(mode="RGB", width=61, height=47, seed=0):
    data = np.random.default_rng(seed).bytes(width * height * 4)
    return Image.frombytes(mode, (width, height), data)


def save(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def as_pillow_reads(content):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: Path(entry["file"]).name)
def test_a_saved_image_reads_as_its_reference(manifest_results, entry):
    result = manifest_results[entry["file"]]
    reference = as_pillow_reads((MEDIA / entry["reference"]).read_bytes())
    assert result.refusal is None
    assert result.measured == result.size
    assert result.notices == []
    if result.size == [1, 1]:
        reference = reference[:1, :1]
    assert result.pixels.shape == reference.shape
    if entry["match"] == "exact":
        np.testing.assert_array_equal(result.pixels, reference)
    else:
        nearest_flip = min(distance(result.pixels, np.flip(reference, axes)) for axes in (0, 1, (0, 1)))
        assert distance(result.pixels, reference) < min(4, nearest_flip / 4)


def test_lossy_files_give_pillows_pixels(manifest_results):
    names = [name for name in manifest_results if name.lower().endswith((".jpg", ".webp"))]
    assert len(names) > 10
    for name in names:
        expected = as_pillow_reads((MEDIA / name).read_bytes())
        np.testing.assert_array_equal(manifest_results[name].pixels, expected, err_msg=name)


def test_every_mode_gives_pillows_pixels(decode):
    palette = noise().quantize(50)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped_primaries = profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    modes = {"PNG": "1 L LA RGBA", "TIFF": "1 I L LA RGB RGBA CMYK", "BMP": "1 L RGB RGBA", "JPEG": "L RGB CMYK"}
    files = {f"{kind} {mode}": save(noise(mode), kind) for kind in modes for mode in modes[kind].split()}
    files |= {f"{kind} palette": save(palette, kind) for kind in ("PNG", "TIFF", "BMP", "GIF")}
    files |= {f"{kind} clear colour": save(palette, kind, transparency=3) for kind in ("PNG", "GIF")}
    files |= {f"{kind} profile": save(noise(), kind, icc_profile=swapped_primaries) for kind in ("PNG", "JPEG")}
    files |= {
        "WebP alpha": save(noise("RGBA"), "WEBP", lossless=True),
        "BigTIFF": save(noise(), "TIFF", big_tiff=True),
        "JPEG with a trailer": save(noise(), "JPEG") + b"a motion photo's video",
    }
    results = decode(*files.values())
    wrong = [
        name
        for (name, content), result in zip(files.items(), results, strict=True)
        if result.refusal or result.notices or not np.array_equal(result.pixels, as_pillow_reads(content))
    ]
    assert wrong == []


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "AVIF"])
def test_each_orientation_is_applied_once(decode, kind):
    image = noise(width=6, height=4).resize((96, 64), Image.Resampling.BICUBIC)
    exif = Image.Exif()
    files, upright = [], []
    for orientation in range(1, 9):
        exif[0x0112] = orientation
        files.append(save(image, kind, exif=exif.tobytes(), lossless=True, quality=100, subsampling="4:4:4"))
        upright.append(as_pillow_reads(save(image, "PNG", exif=exif)))
    for result, expected in zip(decode(*files), upright, strict=True):
        assert result.measured == result.size == [expected.shape[1], expected.shape[0]]
        assert distance(result.pixels, expected) <= (1 if kind == "AVIF" else 0)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bits_keep_their_high_byte(decode, kind):
    image = noise("I;16")
    (result,) = decode(save(image, kind))
    np.testing.assert_array_equal(result.pixels, np.dstack([np.asarray(image) >> 8] * 3))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_only_the_first_of_several_pictures_is_read_with_a_notice(decode, kind):
    first, *others = (Image.new("RGB", (64, 48), colour) for colour in ("red", "lime", "blue"))
    (result,) = decode(save(first, kind, save_all=True, append_images=others, lossless=True))
    assert distance(result.pixels, np.asarray(first)) < 1
    (notice,) = result.notices
    assert "first frame" in notice


@pytest.mark.parametrize(
    "name",
    [
        "baseline_420.jpg",
        "progressive.jpg",
        "rgba.png",
        "interlaced.png",
        "lossless.webp",
        "lossy.webp",
        "still.gif",
        "rgb.bmp",
        "fax_g4.tif",
        "photo.heic",
        "photo.avif",
        "uncompressed.tif",
    ],
)
def test_a_cut_off_file_is_refused_or_whole(decode, name):
    whole = save(noise(), "TIFF") if name == "uncompressed.tif" else (MEDIA / "image" / name).read_bytes()
    lengths = [*range(20, len(whole), len(whole) // 40), *range(len(whole) - 20, len(whole))]
    intact, *results = decode(whole, *(whole[:length] for length in lengths))
    for length, result in zip(lengths, results, strict=True):
        if result.refusal:
            assert "cut-off" in result.refusal and "file-" in result.refusal and "\n" not in result.refusal
        else:
            assert len(whole) - length <= 20 and np.array_equal(result.pixels, intact.pixels), length


def tiled_tiff(across):
    """One row of grey 16x16 tiles, with the directory before them."""
    start = 8 + 2 + 9 * 12 + 4
    first_tile = start + 8 * across
    tags = {256: 16 * across, 257: 16, 258: 8, 259: 1, 262: 1, 322: 16, 323: 16, 324: start, 325: start + 4 * across}
    directory = b"".join(struct.pack("<HHII", tag, 4, across if tag > 323 else 1, tags[tag]) for tag in tags)
    tables = struct.pack(f"<{2 * across}I", *range(first_tile, first_tile + 256 * across, 256), *[256] * across)
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + directory + bytes(4) + tables + b"\x80" * 256 * across


def test_a_tiff_that_lacks_only_its_last_strip_or_tile_is_always_refused(decode):
    # Many times over, as libvips's threads lose such an error only now and then.
    intact, *results = decode(tiled_tiff(8), *[tiled_tiff(8)[:-100], save(noise(), "TIFF")[:-100]] * 40)
    assert (intact.pixels == 128).all()
    assert all("cut-off" in str(result.refusal) for result in results)


def test_a_cut_off_tiff_is_not_taken_for_its_first_pages(user, tiny_vl, tmp_path):
    whole = (MEDIA / "image/multipage.tiff").read_bytes()
    (tmp_path / "in").mkdir()
    lengths = range(20, len(whole) - 20, 50)
    for length in lengths:
        (tmp_path / f"in/{length}.tiff").write_bytes(whole[:length])
    user.attempt("batch", tiny_vl, "in", "-p", "?", "-o", "out.jsonl", "--max-tokens", 1, "--max-image-tokens", 4)
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert {line["id"].partition("#")[0] for line in lines if "error" in line} == {f"in/{n}.tiff" for n in lengths}


def test_a_jpeg_closed_halfway_is_refused_and_a_stray_byte_is_noted(decode):
    whole = save(noise(), "JPEG")
    closed, stray = decode(whole[: len(whole) // 2] + b"\xff\xd9", whole.replace(b"\xff\xda", b"\0\xff\xda", 1))
    assert "cut-off" in closed.refusal
    np.testing.assert_array_equal(stray.pixels, as_pillow_reads(whole))
    assert "flaw" in stray.notices[0]


@pytest.mark.parametrize("name", ["rgba.png", "lossy.webp", "still.gif", "fax_g4.tif", "photo.heic", "photo.avif"])
def test_a_file_with_a_lost_stretch_makes_no_noise(decode, name):
    whole = (MEDIA / "image" / name).read_bytes()
    results = decode(
        *(whole[:at] + b"\xff" * 64 + whole[at + 64 :] for at in range(20, len(whole) - 64, len(whole) // 12))
    )
    assert any(result.refusal for result in results)


def test_an_image_past_the_limit_is_refused_from_its_header(decode):
    png, jpeg, bmp = (bytearray(save(noise(), kind)) for kind in ("PNG", "JPEG", "BMP"))
    struct.pack_into(">II", png, 16, 30000, 20000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 30000)
    struct.pack_into("<ii", bmp, 18, 30000, -20000)
    for result in decode(png, jpeg, bmp):
        assert "30000x20000, past the limit of 500 megapixels" in result.refusal


@pytest.mark.slow
def test_a_200_megapixel_photo_is_read(build, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (16320, 12240), (200, 100, 50)).save(tmp_path / "photo.jpg", exif=exif)
    (result,) = probe(build, tmp_path, ["--resize", 96, 128, "bicubic", tmp_path / "photo.jpg"])
    assert result.measured == [12240, 16320]
    assert np.abs(result.pixels - np.array([200, 100, 50])).max() <= 2


@pytest.mark.parametrize("name", ["bilinear", "bicubic", "lanczos"])
def test_resizing_gives_torchvisions_bytes(build, tmp_path, name):
    from torchvision.transforms.v2 import InterpolationMode, functional

    sizes = np.random.default_rng(1).integers(1, 300, (40, 4)).tolist()
    sizes += [[1, 1, 64, 64], [64, 64, 1, 1], [50, 40, 50, 90], [50, 40, 90, 40], [50, 40, 50, 40], [9000, 7, 3, 32]]
    arguments, expected = [], []
    for seed, (width, height, new_width, new_height) in enumerate(sizes):
        image = noise("RGB", width, height, seed)
        image.save(tmp_path / f"{seed}.tif")
        arguments += ["--resize", new_width, new_height, name, tmp_path / f"{seed}.tif"]
        resized = functional.resize(functional.pil_to_tensor(image), [new_height, new_width], InterpolationMode(name))
        expected.append(resized.permute(1, 2, 0).numpy())
    for size, result, pixels in zip(sizes, probe(build, tmp_path, arguments), expected, strict=True):
        np.testing.assert_array_equal(result.pixels, pixels, err_msg=str(size))
