"""API clients for GitHub and Gitea. They know nothing about runs or verdicts."""
