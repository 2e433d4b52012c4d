# Save it as .github/workflows/performance.yml, or under .gitea/workflows. It has not run on either
# service. docs/pull-requests.md says what else to set up.
#
# It must be on the default branch, and on a branch `perf-runs`, where forks' code is measured.
# Make or update that branch with:
#
#     git fetch origin && git push origin origin/main:refs/heads/perf-runs
#
# Forks' code can write to the cache of `perf-runs`, so restore no cache in the job `upload`.
# GitHub Enterprise Server needs @v3 of the two artifact actions, and Gitea may too.
name: Performance
run-name: Performance of ${{ inputs.commit || github.sha }}

on:
  push:
    branches: [main] # The baselines.
  workflow_dispatch: # Perf Triage sends this.
    inputs:
      pull:
        description: The pull request's number
        required: true
      commit:
        description: Its commit
        required: true

permissions:
  contents: read

concurrency:
  group: performance-${{ inputs.pull || github.sha }}
  cancel-in-progress: true

jobs:
  # This runs the pull request's code, so it gets no secret.
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ inputs.commit || github.sha }}
          persist-credentials: false
      # Your own build and benchmarks, with all results in one file of any known format.
      - run: ./run-benchmarks > report.txt
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: report.txt
          if-no-files-found: error

  # This holds the token. It runs nothing of the pull request, and only sends its file on.
  upload:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    environment: performance
    env:
      API: ${{ vars.TRIAGE_SERVER }}/api/v1
      AUTHORIZATION: "Authorization: Bearer ${{ secrets.TRIAGE_TOKEN }}"
      COMMIT: ${{ inputs.commit || github.sha }}
      PULL: ${{ inputs.pull }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 2
      - uses: actions/download-artifact@v8
        with:
          name: report
          path: ${{ runner.temp }}/report
      - name: Upload the report
        run: |
          if [ -n "$PULL" ]; then
            origin="branch=pull/$PULL"
          else
            origin="branch=$GITHUB_REF_NAME&$(git log -1 --format='commit_time=%ct&parent=%P' | cut -d' ' -f1)"
          fi
          curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
            --data-binary "@$RUNNER_TEMP/report/report.txt" "$API/reports?commit=$COMMIT&$origin"
      - name: Say that there is none
        if: ${{ failure() && inputs.pull }}
        run: |
          curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
            --data "{\"commit\": \"$COMMIT\", \"reason\": \"See run $GITHUB_RUN_ID of the workflow.\"}" \
            "$API/runs/failure"
