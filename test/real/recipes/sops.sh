#!/bin/bash
# sops  SOPS, from conda-forge
source "$(dirname "$0")/common.sh"

micromamba create --quiet --yes --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
  --override-channels --channel conda-forge go-sops=3.13.1
cp environment/bin/sops .
rm -rf mamba environment
