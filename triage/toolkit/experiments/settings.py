"""The settings of a repository that `triage investigate` reads."""

from pydantic import Field, field_validator

from triage.lib.settings import Section


class BuildSettings(Section):
    build_url: str = Field("", max_length=2000)
    benchmark_command: str = Field("", max_length=2000)

    @field_validator("build_url")
    @classmethod
    def _require_commit_placeholder(cls, template: str) -> str:
        if template and "{commit}" not in template:
            raise ValueError("must hold {commit}")
        return template
