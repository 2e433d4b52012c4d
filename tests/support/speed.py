"""Compiles routes, templates and SQL once for a process, where each new app would do it again.

Only code is shared, found by what it was compiled from: never data, a setting or a connection.
Commands that a test starts as processes of their own run without any of this.
"""

from jinja2 import BytecodeCache
from sqlalchemy.sql import ClauseElement
from sqlalchemy.util import LRUCache
from werkzeug.routing import Rule

from triage.core.api.description import Application


def share_compiled_code(patch):
    _share_url_builders(patch)
    _share_templates(patch)
    _share_statements(patch)


def _share_url_builders(patch):
    compile_builder, builders = Rule._compile_builder, {}

    def compile_once(rule, append_unknown=True):
        if rule.defaults:  # Their values become part of the code.
            return compile_builder(rule, append_unknown)
        key = (tuple(rule._trace), append_unknown)
        if key not in builders:
            builders[key] = compile_builder(rule, append_unknown)
        return builders[key]

    patch.setattr(Rule, "_compile_builder", compile_once)


class _Templates(BytecodeCache):
    def __init__(self):
        self._code = {}

    def load_bytecode(self, bucket):
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self._code[bucket.key, bucket.checksum] = bucket.code


def _share_templates(patch):
    """Jinja runs a filter on a literal as it compiles, so give none to one that reads settings."""
    options = Application.jinja_options | {"bytecode_cache": _Templates()}
    patch.setattr(Application, "jinja_options", options)


def _share_statements(patch):
    """SQLAlchemy's cache tells dialects apart by identity, and each engine has its own."""
    compile_statement, kinds = ClauseElement._compile_w_cache, {}

    def compile_once(statement, dialect, *, compiled_cache, **options):
        if compiled_cache is not None:
            kind = (type(dialect), dialect.server_version_info)
            if kind not in kinds:
                kinds[kind] = dialect, LRUCache(2000)
            dialect, compiled_cache = kinds[kind]
        return compile_statement(statement, dialect, compiled_cache=compiled_cache, **options)

    patch.setattr(ClauseElement, "_compile_w_cache", compile_once)
