# Save it as .github/workflows/rolling-builds.yml. It has not run on GitHub Actions.
name: Rolling builds

on:
  push:
    branches: [main]
    paths: ["src/**"] # The plan's paths, here and below.

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    environment: rolling-builds
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 100
          persist-credentials: false
      # A push may end in commits that leave the paths alone, and nobody asks for their builds.
      - name: Name the build
        run: echo "COMMIT=$(git log -1 --first-parent --format=%H -- src)" >> "$GITHUB_ENV"
      # Your own build, into the folder `build`.
      - run: ./make-build && tar -C build -czf "$COMMIT.tar.gz" .
      # Your own store, at the plan's `builds`.
      - name: Store the build
        env:
          AUTHORIZATION: "Authorization: Bearer ${{ secrets.BUILDS_TOKEN }}"
        run: |
          curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
            --upload-file "$COMMIT.tar.gz" https://builds.example.org/compiler/
