#!/bin/bash
# weed  SeaweedFS, from conda-forge
source "$(dirname "$0")/common.sh"

micromamba create --quiet --yes --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
  --override-channels --channel conda-forge seaweedfs=4.18
cp environment/bin/weed .
rm -rf mamba environment
