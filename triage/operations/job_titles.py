"""Human-readable titles of the jobs. Logs, metrics and the API use the jobs' names."""

TITLES = {
    "announcements": "Reading the bugs that webhooks name",
    "chasing": "Following up overdue bugs",
    "delivery.chat": "Posting to chat",
    "delivery.filings": "Filing new bugs",
    "delivery.mail": "Sending mail",
    "delivery.writes": "Writing to Bugzilla",
    "digest": "Preparing digests",
    "hints": "Working out component hints",
    "insights": "Updating the insights",
    "insights.sweep": "Updating the insights for moved bugs",
    "lingering": "Searching for lingering bugs",
    "notices": "Preparing notices",
    "profiles": "Reading profiles",
    "profiles.retention": "Erasing old profiles",
    "pulls": "Following pull requests",
    "pulls.deltas": "Comparing the profiles of pull requests",
    "pulls.upkeep": "Tidying up after pull requests",
    "reports": "Looking for changes in benchmarks",
    "reports.retention": "Erasing old reports",
    "sync": "Reading Bugzilla",
}


def title_of_job(name: str) -> str:
    return TITLES.get(name, "Other scheduled work")
