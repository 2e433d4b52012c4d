"""The bug search, `GET /rest/bug`: filtering, sorting and paging."""
