# Save it as .github/workflows/codediff.yml. It has not run on GitHub Actions.
# It runs the pull request's code, so it gets no secret. github-upload.yml sends its result on.
name: Code diffs

on:
  pull_request:
    paths: ["src/**", codediff.toml]

permissions:
  contents: read

concurrency:
  group: codediff-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PERF_TRIAGE: git+https://git.example.org/perf-triage.git # Your copy, as pip takes it.

jobs:
  # Once, so that all shards have the same two sides.
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # One commit of the merge ref. It keeps its read-only token, with which it is deepened.
      - uses: actions/checkout@v7
      - run: pipx install "$PERF_TRIAGE"
      - run: triage codediff baseline --json > baseline.json
      # Your own build. An artifact loses the files' modes, and an archive keeps them.
      - run: ./make-build && tar -C build -czf head.tar.gz .
      - uses: actions/upload-artifact@v7
        with:
          name: sides
          path: |
            baseline.json
            head.tar.gz

  shard:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: sides
      - run: pipx install "$PERF_TRIAGE"
      - run: sudo apt-get update && sudo apt-get install --yes llvm # For PerfScore.
      - run: >
          triage codediff run --baseline baseline.json --head head.tar.gz
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out part
      # Also when an input failed, which the summary then shows.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: part-${{ matrix.shard }}
          path: part

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          path: parts
      - run: pipx install "$PERF_TRIAGE"
      # This also writes the job summary. Add --expect-none to fail on any diff.
      - run: triage codediff merge parts --out codediff
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: codediff
          path: codediff
