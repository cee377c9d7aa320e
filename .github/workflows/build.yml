# Tests each change on Linux, macOS and Windows. It attaches the program to each release that is published.
name: build

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable
      - run: cargo clippy --locked --all-features --all-targets -- -D warnings
      - run: cargo test --locked --all-features

  go-without-cgo:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: bindings/go/go.mod
          cache-dependency-path: bindings/go/go.sum
      - run: rustup update stable && rustup default stable
      - run: bindings/build-wasm
      - run: go -C bindings/go test ./...
        env:
          CGO_ENABLED: "0"

  attach:
    if: github.event_name == 'release'
    needs: [test, go-without-cgo]
    permissions:
      contents: write
    strategy:
      matrix:
        include:
          # The program needs the glibc that it was built with, or a later one.
          - { os: ubuntu-22.04, targets: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, targets: aarch64-unknown-linux-gnu }
          - { os: macos-latest, targets: aarch64-apple-darwin x86_64-apple-darwin }
          - { os: windows-latest, targets: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          # A release's tag holds only the Go and Swift packages.
          ref: source-${{ github.event.release.tag_name }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup update stable && rustup default stable
      - run: python -B -m releasing.program out ${{ matrix.targets }}
        env:
          PYTHONPATH: bindings
      - run: gh release upload "$TAG" out/*.tar.gz --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
