"""The libraries that go into the wheel.

Those in C come from conda-forge. Its C++ libraries need a newer libstdc++ than the wheel may ask for, and its ffmpeg,
curl, hwloc and libtiff bring many that foveal never calls. So these are built from the makers' sources, in the versions
that Debian's stable release maintains.
"""

import functools
import lzma
import re
import shutil
import tarfile
import urllib.request
import zipfile
from collections.abc import Callable
from pathlib import Path

from workshop import (
    CONDA_LIBRARIES,
    CPU,
    JOBS,
    OLD_PYTHON,
    OWN_LIBRARIES,
    TOOLS,
    VIPS_PARTS,
    WORK,
    conda,
    download,
    environment,
    once,
    run,
)

DEBIAN = "https://deb.debian.org/debian"
RELEASE = "trixie"

# The kernels are tuned with GCC 12. GCC 16 spills a sum from the inner loop of the products, which costs 4%.
CONDA_CPU = "64" if CPU == "x86_64" else CPU
COMPILERS = [f"gxx_linux-{CONDA_CPU}=12", f"sysroot_linux-{CONDA_CPU}=2.28"]

# libvips' maintainers build it as one file, with its decoders inside.
VIPS_VERSION = "8.18.7"
VIPS_WHEELS = {
    "x86_64": (
        "97/4e/dbdf6444c243b5262257f5b9ded22eb4758aa9b8430e453badda4dc58ac4",
        "312046c567abd89ce577ccb0dda8c8cbd9f37d520d5246290cdf8e114e91fbfc",
    ),
    "aarch64": (
        "cf/87/c1d7cad594b39b1907523c7d61f445e45103f12062a3283f7dae92a773b4",
        "a30a8b22b21e3063648b11796e75845c8e1cc71b2fb22c5fb1b2dc5ac4ed723d",
    ),
}
INSIDE_VIPS = [
    "libvips=8.18", "glib", "libglib", "aom", "cairo", "libexif", "libexpat", "fontconfig", "freetype", "fribidi",
    "harfbuzz", "libheif", "libhwy", "lcms2", "libarchive", "libffi", "libpng", "librsvg", "libxml2", "libjpeg-turbo",
    "pango", "pixman", "zlib-ng",
]  # fmt: skip

HEADERS_ONLY = ["cli11", "fmt", "libboost-headers", "nlohmann_json", "xxhash"]
FROM_CONDA = [
    "ca-certificates", "dav1d-dev", "lame", "libedit", "libjpeg-turbo", "liblzma-devel", "libopus", "libutf8proc",
    "libwebp-base", "openjpeg", "openssl=3", "pcre2", "zlib", "zstd",
]  # fmt: skip

FFMPEG_PARTS = {
    "protocol": "file pipe",
    "demuxer": """mov matroska avi flv mpegps mpegts mpegvideo asf ogg wav aiff caf au flac mp3 aac amr rawvideo
        pcm_f32le""",
    "decoder": """h264 hevc vp8 vp9 libdav1d mpeg1video mpeg2video mpeg4 msmpeg4v* h263 flv vp6f wmv1 wmv2 wmv3 vc1
        theora mjpeg png gif prores dnxhd dvvideo ffv1 huffyuv utvideo qtrle rawvideo aac aac_latm mp1float mp2float
        mp3float ac3 eac3 dca truehd flac alac opus vorbis speex wmav1 wmav2 wmapro wmalossless wmavoice amrnb amrwb
        gsm gsm_ms nellymoser pcm_* adpcm_*""",
    "parser": "*",
    "encoder": "rawvideo ffv1 pcm_f32le flac aac libmp3lame libopus",
    "muxer": "rawvideo pcm_f32le matroska wav flac adts mp3 opus",
    "filter": "select settb setpts scale format aformat pan aresample",
}


@functools.cache
def debian_sources() -> dict[str, tuple[str, str]]:
    """The address and the checksum of each package's upstream source."""
    with urllib.request.urlopen(f"{DEBIAN}/dists/{RELEASE}/main/source/Sources.xz") as response:
        index = lzma.decompress(response.read()).decode()
    found = {}
    for entry in index.split("\n\n"):
        archive = re.search(r"^ (\w{64}) \d+ (\S+\.orig\.tar\.\w+)$", entry, re.MULTILINE)
        folder = re.search(r"^Directory: (\S+)", entry, re.MULTILINE)
        if archive and folder:
            found[entry.split()[1]] = f"{DEBIAN}/{folder[1]}/{archive[2]}", archive[1]
    return found


def source_folder(name: str) -> Path:
    [folder] = (WORK / "sources" / name).iterdir()
    return folder


def with_cmake(source: Path, options: str) -> None:
    place = [
        f"-DCMAKE_INSTALL_PREFIX={OWN_LIBRARIES}",
        "-DCMAKE_INSTALL_LIBDIR=lib",
        "-DCMAKE_POLICY_VERSION_MINIMUM=3.5",
    ]
    run(
        "cmake",
        "-B",
        "out",
        "-DCMAKE_BUILD_TYPE=Release",
        *place,
        *options.split(),
        *cmake_search_options(),
        folder=source,
    )
    run("cmake", "--build", "out", "--target", "install", folder=source)


def cmake_search_options() -> list[str]:
    return ["-DCMAKE_IGNORE_PREFIX_PATH=" + ";".join(["/", "/usr", "/usr/local", str(TOOLS)])]


def with_configure(source: Path, options: str) -> None:
    run("./configure", f"--prefix={OWN_LIBRARIES}", *options.split(), folder=source)
    run("make", "-j", JOBS, "install", folder=source)


def with_ffmpegs_configure(source: Path, options: str) -> None:
    tools = [f"--{tool}={environment()[tool.upper()]}" for tool in ("cc", "ar", "nm", "ranlib", "strip")]
    with_configure(source, " ".join([options, *tools]))


def build_vips(source: Path, _: str) -> None:
    """The binary has the C interface. The C++ one is a few files on top of that."""
    folder, sha256 = VIPS_WHEELS[CPU]
    name = f"pyvips_binary-{VIPS_VERSION}-cp37-abi3-manylinux_2_28_{CPU}.whl"
    library = OWN_LIBRARIES / "lib/libvips.so.42"
    with zipfile.ZipFile(download(f"https://files.pythonhosted.org/packages/{folder}/{name}", sha256)) as wheel:
        library.write_bytes(wheel.read(next(file for file in wheel.namelist() if "/libvips-" in file)))
    run("patchelf", "--set-soname", library.name, library)

    headers = OWN_LIBRARIES / "include/vips-and-glib"
    for part in ("include/glib-2.0", "lib/glib-2.0/include"):
        shutil.copytree(VIPS_PARTS / part, headers, dirs_exist_ok=True)
    for own in (VIPS_PARTS / "include/vips", source / "cplusplus/include/vips"):
        shutil.copytree(own, headers / "vips", dirs_exist_ok=True)
    # The binary does not export GLib's table of types, so the one that is needed is found by its name.
    types = headers / "gobject/gparamspecs.h"
    types.write_text(types.read_text().replace("g_param_spec_types[10]", 'g_type_from_name("GParamEnum")'))
    run(environment()["CXX"], "-c", "-O2", "-fPIC", f"-I{headers}", *source.glob("cplusplus/V*.cpp"), folder=source)
    run(environment()["AR"], "rcs", OWN_LIBRARIES / "lib/libvips-cpp.a", *source.glob("V*.o"))
    fields = {"Name": "vips-cpp", "Description": "libvips", "Version": VIPS_VERSION, "Cflags": f"-I{headers}"}
    fields["Libs"] = f"-L{library.parent} -lvips-cpp {library}"
    (OWN_LIBRARIES / "lib/pkgconfig/vips-cpp.pc").write_text("".join(f"{key}: {fields[key]}\n" for key in fields))


def turned(state: str, names: str) -> str:
    return " ".join(f"-D{name}={state}" for name in names.split())


def disabled(names: str) -> str:
    return " ".join(f"--disable-{name}" for name in names.split())


# By Debian's name for each. ffmpeg is built without --enable-gpl, so all of it is under the LGPL.
RECIPES: dict[str, tuple[Callable[[Path, str], None], str]] = {
    "simdjson": (with_cmake, ""),
    # Its sources rely on a header that newer compilers no longer include for them.
    "yaml-cpp": (
        with_cmake,
        turned("OFF", "YAML_CPP_BUILD_TOOLS YAML_CPP_BUILD_TESTS") + " -DCMAKE_CXX_FLAGS_RELEASE=-includecstdint",
    ),
    "prometheus-cpp": (with_cmake, turned("OFF", "ENABLE_PULL ENABLE_PUSH ENABLE_TESTING USE_THIRDPARTY_LIBRARIES")),
    "tiff": (
        with_cmake,
        turned("OFF", "tiff-tools tiff-tests tiff-contrib tiff-docs tiff-opengl cxx lerc jbig libdeflate"),
    ),
    "curl": (
        with_cmake,
        turned("ON", "HTTP_ONLY CURL_USE_OPENSSL")
        + " -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none "
        + turned(
            "OFF", "BUILD_CURL_EXE BUILD_TESTING BUILD_EXAMPLES BUILD_LIBCURL_DOCS BUILD_MISC_DOCS ENABLE_CURL_MANUAL"
        )
        + " "
        + turned("OFF", "CURL_USE_LIBPSL CURL_USE_LIBSSH2 USE_LIBIDN2 USE_NGHTTP2 CURL_BROTLI"),
    ),
    "hwloc": (with_configure, disabled("io libxml2 cairo libudev plugins readme")),
    "ffmpeg": (
        with_ffmpegs_configure,
        disabled("everything autodetect network doc debug static avdevice postproc ffplay")
        + " --enable-shared --enable-pthreads --enable-zlib --enable-libdav1d --enable-libmp3lame --enable-libopus "
        + " ".join(f"--enable-{kind}={','.join(names.split())}" for kind, names in FFMPEG_PARTS.items()),
    ),
    "vips": (build_vips, VIPS_VERSION),
    "fonts-wqy-microhei": (lambda source, options: None, ""),
}


def build_from_source(name: str) -> None:
    build, options = RECIPES[name]

    def make() -> None:
        folder = WORK / "sources" / name
        shutil.rmtree(folder, ignore_errors=True)
        with tarfile.open(download(*debian_sources()[name])) as archive:
            archive.extractall(folder)
        build(source_folder(name), options)

    once(name, (debian_sources()[name], options, COMPILERS), make)


def prepare_libraries() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    conda(TOOLS, [*COMPILERS, "cmake", "make", "nasm", "ninja", "patchelf", "pkg-config", "python=3.12"])
    conda(OLD_PYTHON, ["python=3.11"])
    conda(CONDA_LIBRARIES, [*HEADERS_ONLY, *FROM_CONDA])
    conda(VIPS_PARTS, INSIDE_VIPS, "--no-deps")
    for name in RECIPES:
        build_from_source(name)
