"""The base of all pages: access, security headers, limits, forms, pagination and errors."""
