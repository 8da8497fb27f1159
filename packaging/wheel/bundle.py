"""Copies into the package the libraries that its binaries need, and the licences of all that it then holds."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile
from libraries import HEADERS_ONLY, RECIPES, debian_sources, source_folder
from workshop import CONDA_LIBRARIES, OWN_LIBRARIES, ROOT, VIPS_PARTS, conda_records, environment, run

# manylinux_2_28 promises these.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+)|ld-linux.*)\.so\.\d+")


def needed_by(binary: Path) -> list[str]:
    with binary.open("rb") as file:
        dynamic = ELFFile(file).get_section_by_name(".dynamic")
        return [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]


def own_name(library: str) -> str:
    """A process may have loaded the system's library of the same name, which would then be taken for ours."""
    return library.replace(".so", "-foveal.so", 1)


def forget_prefix(library: Path) -> None:
    """conda writes its folder into OpenSSL and ncurses, which would look there on every machine."""

    def with_system_folders(text: re.Match[bytes]) -> bytes:
        prefix = bytes(CONDA_LIBRARIES)
        own = text[0].rstrip(b"\0").replace(prefix + b"/share/terminfo", b"/lib/terminfo").replace(prefix, b"/usr")
        return own.ljust(len(text[0]), b"\0")

    library.write_bytes(
        re.sub(re.escape(bytes(CONDA_LIBRARIES)) + rb"[^\0]*\0", with_system_folders, library.read_bytes())
    )


def add_libraries(binary: Path, bundle: Path) -> Iterator[Path]:
    """Gives each library that it adds, where that came from."""
    for name in needed_by(binary):
        if SYSTEM_LIBRARY.fullmatch(name) or (binary.parent / name).exists():
            continue
        run("patchelf", "--replace-needed", name, own_name(name), binary)
        copy = bundle / own_name(name)
        if copy.exists():
            continue
        found = [path for prefix in (OWN_LIBRARIES, CONDA_LIBRARIES) if (path := prefix / "lib" / name).exists()]
        if not found:
            sys.exit(f"foveal: {binary.name} needs {name}, which is not among the wheel's libraries")
        shutil.copyfile(found[0], copy)
        forget_prefix(copy)
        if found[0].is_relative_to(OWN_LIBRARIES) and "vips" not in name:  # Stripping breaks a patched library.
            run(environment()["STRIP"], "--strip-unneeded", copy)
        run("patchelf", "--set-soname", copy.name, copy)
        yield found[0]
        yield from add_libraries(copy, bundle)
    run("patchelf", "--set-rpath", "$ORIGIN" if binary.parent == bundle else f"$ORIGIN:$ORIGIN/{bundle.name}", binary)


def add_bundle(package: Path) -> list[Path]:
    """Gives the libraries, where they came from."""
    bundle = package / "foveal-bundle"
    bundle.mkdir()
    programs = [Path(shutil.copy(OWN_LIBRARIES / "bin" / name, bundle)) for name in ("ffmpeg", "ffprobe")]
    shutil.copyfile(CONDA_LIBRARIES / "ssl/cacert.pem", bundle / "cacert.pem")
    (bundle / "fonts").mkdir()
    shutil.copyfile(source_folder("fonts-wqy-microhei") / "wqy-microhei.ttc", bundle / "fonts/wqy-microhei.ttc")
    run("patchelf", "--set-rpath", "$ORIGIN", package / "foveal-pdf/reader")
    binaries = [*programs, package / "foveal", *package.glob("_core*.so")]
    return [library for binary in binaries for library in add_libraries(binary, bundle)]


def add_licences(libraries: list[Path], folder: Path) -> None:
    """With a list of each part's version, and of where its source is."""
    shipped = {f"lib/{library.name}" for library in libraries if library.is_relative_to(CONDA_LIBRARIES)}
    always = [*HEADERS_ONLY, "ca-certificates"]
    records = [one for one in conda_records(CONDA_LIBRARIES) if one["name"] in always or shipped & set(one["files"])]
    lines = [f"- {one['name']} {one['version']}, under {one['license']}: {one['url']}" for one in records]
    for record in records + conda_records(VIPS_PARTS):
        texts = Path(record["extracted_package_dir"], "info/licenses")
        if not texts.exists():
            sys.exit(f"foveal: conda-forge's {record['name']} has no licence text to ship")
        shutil.copytree(texts, folder / record["name"], dirs_exist_ok=True)
    [nanobind] = Path(sysconfig.get_path("purelib")).glob("nanobind-*.dist-info/licenses")
    shutil.copytree(nanobind, folder / "nanobind")
    for name in RECIPES:
        (folder / name).mkdir(exist_ok=True)
        for file in source_folder(name).iterdir():
            if re.fullmatch(r"LICENSE.*|COPYING(\.LGPL.*|\.GPLv3)?", file.name) and file.is_file():
                shutil.copy(file, folder / name)
        lines.append(f"- {name}: {debian_sources()[name][0]}")
    (folder / "NOTICES.md").write_text(
        (ROOT / "packaging/wheel/NOTICES.md").read_text() + "\n" + "\n".join(lines) + "\n"
    )
