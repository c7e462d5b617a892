name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Linux, since a binary needs the C library that it was built with, or a later one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update
      - run: cargo +1.95 build --locked --release --package skewgate
      - run: target/release/skewgate verify
      - run: |
          archive=skewgate-$RUNNER_OS-$RUNNER_ARCH.tar.gz
          tar -czf "$archive" LICENSE -C target/release skewgate
          shasum --algorithm 256 "$archive" >"$archive.sha256"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: skewgate-*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" skewgate-* --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See docs/changelog.md."
        env:
          GH_TOKEN: ${{ github.token }}
