# Rolling builds and code diffs in one pipeline. It has not run on Azure Pipelines.
# Set the variable TRIAGE_SERVER, and the secret ones TRIAGE_TOKEN and BUILDS_TOKEN.
trigger:
  branches:
    include: [main]
  paths:
    include: [src] # The plan's paths, here and below.

# Azure Repos ignores this. There, add the pipeline to main's build validation policy.
pr:
  branches:
    include: [main]
  paths:
    include: [src, codediff.toml]

pool:
  vmImage: ubuntu-latest

variables:
  PERF_TRIAGE: git+https://git.example.org/perf-triage.git # Your copy, as pip takes it.

stages:
  - stage: rolling
    condition: eq(variables['Build.SourceBranch'], 'refs/heads/main')
    jobs:
      - job: build
        steps:
          - checkout: self
            fetchDepth: "100"
          # Your own build, into the folder `build`.
          - bash: ./make-build && tar -C build -czf build.tar.gz .
          # Your own store, at the plan's `builds`. A push may end in commits that leave the paths
          # alone, and nobody asks for their builds.
          - bash: |
              commit=`git log -1 --first-parent --format=%H -- src`
              curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
                --upload-file build.tar.gz "https://builds.example.org/compiler/$commit.tar.gz"
            displayName: Store the build
            env:
              AUTHORIZATION: "Authorization: Bearer $(BUILDS_TOKEN)"

  - stage: codediff
    dependsOn: []
    condition: eq(variables['Build.Reason'], 'PullRequest')
    jobs:
      # Once, so that all shards have the same two sides.
      - job: build
        steps:
          - checkout: self
            fetchDepth: "1"
            fetchTags: "false"
            persistCredentials: "true" # To deepen it. A public repository needs none.
          - bash: pipx install "$PERF_TRIAGE"
          - bash: mkdir sides && triage codediff baseline --json > sides/baseline.json
          - bash: ./make-build && tar -C build -czf sides/head.tar.gz .
          - publish: sides
            artifact: sides

      - job: shard
        dependsOn: build
        strategy:
          parallel: "4"
        steps:
          - checkout: self
            fetchDepth: "1"
            fetchTags: "false"
          - download: current
            artifact: sides
          - bash: pipx install "$PERF_TRIAGE"
          - bash: sudo apt-get update && sudo apt-get install --yes llvm # For PerfScore.
          - bash: >
              triage codediff run --baseline "$PIPELINE_WORKSPACE/sides/baseline.json"
              --head "$PIPELINE_WORKSPACE/sides/head.tar.gz"
              --shard $(System.JobPositionInPhase)/$(System.TotalJobsInPhase) --out part
          # Also when an input failed, which the summary then shows.
          - publish: part
            artifact: part-$(System.JobPositionInPhase)
            condition: succeededOrFailed()

      - job: merge
        dependsOn: shard
        condition: not(canceled())
        steps:
          - checkout: none
          - download: current
            patterns: "**/part-*.json"
          - bash: pipx install "$PERF_TRIAGE"
          # Add --expect-none to fail on any diff.
          - bash: triage codediff merge "$PIPELINE_WORKSPACE"/part-* --out codediff
          - bash: echo "##vso[task.uploadsummary]$PWD/codediff/summary.md"
            condition: succeededOrFailed()
          - publish: codediff
            artifact: codediff
            condition: succeededOrFailed()

      # This holds the token. It checks nothing out, and only sends a file on. But a pull request
      # can edit this file: whoever may push a branch can read the secrets, and forks get none.
      - job: upload
        dependsOn: merge
        condition: and(not(canceled()), ne(variables['System.PullRequest.IsFork'], 'True'))
        steps:
          - checkout: none
          - download: current
            artifact: codediff
          - bash: |
              curl --silent --show-error --fail-with-body --retry 3 --header "$AUTHORIZATION" \
                --header "Content-Type: application/json" \
                --data-binary "@$PIPELINE_WORKSPACE/codediff/codediff.json" \
                "$TRIAGE_SERVER/api/v1/codediffs?commit=$COMMIT"
            displayName: Upload the result
            env:
              AUTHORIZATION: "Authorization: Bearer $(TRIAGE_TOKEN)"
              COMMIT: $(System.PullRequest.SourceCommitId) # Not that of the merge ref.
