"""Creates and changes bugs, for the REST API, the pages and `BugzillaSite` alike."""
