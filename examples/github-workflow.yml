# Tests a repository's OpenCL kernels on lavapipe, with no GPU. Copy it to .github/workflows/kernels.yml, and set the
# three values under `env`.
name: Kernels

on: [push, pull_request]

permissions:
  contents: read

env:
  CASES: kernels # the folder of your case files
  VULCLAN_REPOSITORY: OWNER/vulclan # where you get vulclan from
  VULCLAN_REF: main # a tag or a commit keeps runs repeatable

jobs:
  lavapipe:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.VULCLAN_REPOSITORY }}
          ref: ${{ env.VULCLAN_REF }}
          path: .vulclan
      - name: Install clang, libclc and lavapipe
        run: .vulclan/scripts/setup
      - id: build
        uses: actions/cache@v4
        with:
          path: .vulclan/installed
          key: vulclan-${{ hashFiles('.vulclan/Cargo.lock', '.vulclan/**/*.rs') }}
      - name: Build vulclan
        if: steps.build.outputs.cache-hit != 'true'
        run: cargo install --locked --path .vulclan --root .vulclan/installed --target-dir /tmp/vulclan
      - name: Run the cases, and check each against the interpreter
        run: .vulclan/installed/bin/vulclan test "$CASES" --check --jobs 2 --junit kernels.xml --html kernels.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: kernel-reports
          path: |
            kernels.xml
            kernels.html
