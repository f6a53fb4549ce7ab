name: CI

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  image:
    runs-on: ubuntu-24.04
    container: node:22-bookworm
    timeout-minutes: 60
    env:
      SANDPIPER_CACHE: /tmp/sandpiper-cache
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: /tmp/sandpiper-cache
          key: guest-${{ hashFiles('guest/**') }}
      - run: npm run image -- save guest-image.zip
      - uses: actions/upload-artifact@v6
        with:
          name: guest-image
          path: guest-image.zip
          compression-level: 0
          if-no-files-found: error

  recipe:
    needs: image
    runs-on: ubuntu-24.04
    container:
      image: node:22-bookworm
      # bubblewrap needs namespaces, and the tests need orphans to be reaped.
      options: --privileged --init
    timeout-minutes: 60
    env:
      SANDPIPER_CACHE: /tmp/sandpiper-cache
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache/restore@v5
        with:
          path: /tmp/sandpiper-cache
          key: guest-${{ hashFiles('guest/**') }}
          fail-on-cache-miss: true
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: npm test -- build

  test:
    needs: image
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      SANDPIPER_DOWNLOAD_VSCODE: '1'
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - name: Allow bubblewrap, as "sandpiper doctor" advises
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y bubblewrap apparmor-profiles
          sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
          sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
      - run: npm test -- portable
      - name: Run the suite in desktop VS Code
        if: ${{ !cancelled() }}
        run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} npm test -- suite
      - name: Run the stages that need Linux
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: |
          # The clouds' stand-ins make namespaces of their own.
          sudo apparmor_parser -R /etc/apparmor.d/bwrap-userns-restrict
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          status=0
          for stage in lint types vitest browser; do npm test -- "$stage" || status=1; done
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: test-results-${{ matrix.os }}
          path: test-results

  live:
    needs: image
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      HAS_E2B: ${{ secrets.E2B_API_KEY != '' }}
      HAS_DAYTONA: ${{ secrets.DAYTONA_API_KEY != '' }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - run: npm run test:live -- test/live/e2b
        if: env.HAS_E2B == 'true'
        env:
          E2B_API_KEY: ${{ secrets.E2B_API_KEY }}
      - run: npm run test:live -- test/live/daytona
        if: ${{ !cancelled() && env.HAS_DAYTONA == 'true' }}
        env:
          DAYTONA_API_KEY: ${{ secrets.DAYTONA_API_KEY }}

  package:
    needs: [recipe, test]
    if: github.event_name == 'release'
    runs-on: ubuntu-24.04
    # The shipped bubblewrap comes from apt, and Debian's archive has it for both processors.
    container: node:22-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - run: for target in {linux,darwin,win32}-{x64,arm64}; do npm run package -- --target "$target"; done
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: '*.vsix'
          compression-level: 0
          if-no-files-found: error

  attach:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: packages
      - run: gh release upload "$GITHUB_REF_NAME" ./*.vsix --clobber --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
