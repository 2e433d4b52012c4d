# Save it as .github/workflows/codediff-upload.yml. It has not run on GitHub Actions.
# This holds the token. It runs as the main branch has it, and only sends a file on.
name: Upload code diffs

on:
  workflow_run:
    workflows: [Code diffs]
    types: [completed]

permissions:
  actions: read

jobs:
  upload:
    # A run that failed may have found diffs, or missed inputs.
    if: ${{ contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion) }}
    runs-on: ubuntu-latest
    environment: performance
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: codediff
          path: ${{ runner.temp }}/codediff
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Upload the result
        env:
          API: ${{ vars.TRIAGE_SERVER }}/api/v1
          AUTHORIZATION: "Authorization: Bearer ${{ secrets.TRIAGE_TOKEN }}"
          COMMIT: ${{ github.event.workflow_run.head_sha }} # Not that of the merge ref.
        run: |
          curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
            --header "Content-Type: application/json" \
            --data-binary "@$RUNNER_TEMP/codediff/codediff.json" "$API/codediffs?commit=$COMMIT"
