# What the other scripts share. They source it, and run its functions in the repository's root.
# shellcheck shell=bash

set -euo pipefail

say() { echo "foveal: $*" >&2; }

# The oldest versions that foveal builds with, where a system that is still in use has older ones.
declare -A least_versions=([cmake]=3.25 [g++]=4:12 [libcurl4-openssl-dev]=7.85 [libfmt-dev]=9 [libhwloc-dev]=2.5
  [libopenjp2-7-dev]=2.5 [libtiff-dev]=4.5 [libvips-dev]=8.13)

# Fails if apt has only too old a version of one of these packages.
check_versions() {
  local package offered needs old=()
  for package in "$@"; do
    [[ -v least_versions[$package] ]] || continue
    offered=$(LC_ALL=C apt-cache policy "$package" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p;T;q')
    [[ -z $offered ]] || dpkg --compare-versions "$offered" ge "${least_versions[$package]}" ||
      old+=("$package ${least_versions[$package]#*:} (it has ${offered#*:})")
  done
  ((${#old[@]})) || return 0
  printf -v needs '%s, ' "${old[@]}"
  say "this system is too old to build foveal, which needs: ${needs%, }"
  say "nothing was installed. Use the wheel, which runs on any Linux with glibc 2.28: see docs/install.md"
  return 1
}

# Installs those of the Debian or Ubuntu packages that are missing. On other systems, CMake names what it lacks.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status}:${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\ninstalled:'$package$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  check_versions "$@" || return
  ((EUID == 0)) || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One unreachable source fails the update, though the others may have every package.
  "${apt[@]}" update >&2 || true
  check_versions "$@" || return  # Before the update, apt may have known of no version at all.
  say "installing ${missing[*]}"
  if ! "${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" >/dev/null; then
    say "could not install them; as root, run: apt-get install ${missing[*]}"
    return 1
  fi
}

install_build_packages() {
  install_packages ca-certificates cmake ffmpeg fonts-wqy-microhei g++ ninja-build pkgconf libboost-dev libcli11-dev \
    libcurl4-openssl-dev libedit-dev libfmt-dev libpcre2-dev libsimdjson-dev libssl-dev libutf8proc-dev libvips-dev \
    libxxhash-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev prometheus-cpp-dev libopenjp2-7-dev libtiff-dev \
    libhwloc-dev
  ! command -v mpirun >/dev/null || install_packages libopenmpi-dev
  # libvips brings its modules for HEIC, AVIF and BMP. From 1.16 on, libheif's decoders are packaged apart.
  local heif
  heif=$(dpkg-query --show --showformat '${Version}\n' libheif1 2>/dev/null) || return 0
  if dpkg --compare-versions "${heif%%$'\n'*}" ge 1.16; then
    install_packages libheif-plugin-aomdec libheif-plugin-libde265
  fi
}

install_test_packages() {
  local emulation=()
  [[ $HOSTTYPE != x86_64 ]] || emulation=(g++-aarch64-linux-gnu qemu-user)
  install_build_packages
  install_packages googletest libboost-context-dev libgmock-dev libgtest-dev libopenmpi-dev openmpi-bin openssl python3-dev python3-venv \
    "${emulation[@]}"
}

# A build folder holds absolute paths, so one that was copied or moved here would build another checkout.
is_configured() {
  local source
  source=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "build/$1/CMakeCache.txt" 2>/dev/null) &&
    [[ $source -ef . && -f build/$1/build.ninja ]]
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  local fresh=()
  is_configured "$1" || fresh=(--fresh)
  cmake "${fresh[@]}" --preset "$@" >/dev/null
}

# make_venv FOLDER REQUIREMENTS [PACKAGE_WITHOUT_ITS_DEPENDENCIES...] does nothing if the folder has them already.
make_venv() {
  local venv=$1 requirements=$2 wanted
  shift 2
  wanted="$PWD $* $(<"$requirements")"
  [[ -f $venv/installed && $(<"$venv/installed") == "$wanted" ]] && return
  say "installing $requirements into $venv"
  python3 -m venv "$venv"
  # Few of the modules are ever imported, and Python compiles those when they are.
  local pip=("$venv/bin/python" -m pip install --quiet --no-compile)
  "${pip[@]}" --requirement "$requirements"
  (($# == 0)) || "${pip[@]}" --no-deps "$@"
  echo "$wanted" >"$venv/installed"
}

# The release build, with the tests and the Python package. nanobind has a small venv, which the build need not wait for.
configure_tests() {
  make_venv build/binding-venv python/requirements.txt
  configure release -DFOVEAL_TESTS=ON -DFOVEAL_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/binding-venv/bin/python"
}

# Builds the unit tests of a preset and runs them.
test_preset() {
  say "testing the $1 build"
  configure "$1"
  cmake --build --preset "$1"
  ctest --preset "$1" --parallel "$(nproc)"
}
