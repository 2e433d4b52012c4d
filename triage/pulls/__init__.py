"""Performance checks for pull requests on GitHub or Gitea: runs, verdicts and the gate."""
