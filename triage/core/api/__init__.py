"""The base of the JSON API: blueprints, errors, pagination and the OpenAPI description."""
