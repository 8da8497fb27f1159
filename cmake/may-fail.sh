#!/usr/bin/env bash
# Runs a step of the CUDA module's build. If that fails, it leaves an empty output, and the rest of the build goes on.

"$@" && exit
echo "foveal: the CUDA module does not build here, so --device cuda is left out" >&2
while (($# > 1)); do
  case $1 in
    -o) : >"$2" && output=$2 ;;
    -MF) dependencies=$2 ;;
  esac
  shift
done
[[ -z ${dependencies:-} ]] || echo "$output:" >"$dependencies"
