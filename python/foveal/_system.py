"""Loads the compiled module, or names the system package that it lacks."""

import importlib
import re

# Debian names the others' packages after the library and its version.
PACKAGES = {"libvips-cpp": "libvips42", "libvips": "libvips42", "libcrypto": "libssl3"}

try:
    importlib.import_module("foveal._core")
except ImportError as error:
    missing = re.match(r"(lib[\w.+-]+?)\.so\.([\d.]+): cannot open", str(error))
    if not missing:
        raise
    name, version = missing.groups()
    package = PACKAGES.get(name, name + "-" * name[-1].isdigit() + version)
    raise ImportError(
        f"foveal needs the system library {name}.so.{version}; on Debian or Ubuntu: apt-get install {package}"
    ) from None
