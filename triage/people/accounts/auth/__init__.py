"""The ways to sign in: by password, by a one-time link, or through single sign-on (OIDC)."""
