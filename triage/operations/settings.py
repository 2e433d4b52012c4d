"""The `[metrics]` settings."""

from pydantic import SecretStr, field_validator

from triage.lib.settings import Section

_TOKEN_LENGTHS = range(16, 201)


class MetricsSettings(Section):
    token: SecretStr = SecretStr("")

    @field_validator("token")
    @classmethod
    def _require_strong_token(cls, value: SecretStr) -> SecretStr:
        token = value.get_secret_value().strip()
        if token and not (len(token) in _TOKEN_LENGTHS and all("!" <= c <= "~" for c in token)):
            raise ValueError("must be 16 to 200 letters, digits or symbols, without spaces")
        return SecretStr(token)
