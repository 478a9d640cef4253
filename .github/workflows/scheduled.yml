name: Scheduled

on:
  schedule:
    - cron: '17 2 * * 6'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    # The real guests need root on Debian with cgroup v1, which GitHub's own runners do not have.
    # docs/testing.md describes this runner.
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 360
    env:
      SLIPWAY_UPSTREAM: ${{ vars.SLIPWAY_UPSTREAM }}
      SLIPWAY_PVE_SCHEMAS: ${{ vars.SLIPWAY_UPSTREAM }}/proxmox
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: apt-get update
      - run: xargs apt-get install --yes --no-install-recommends <test/real/packages.txt
      - run: npm ci
      - run: npm run test:all
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: logs
          path: test-results/all
