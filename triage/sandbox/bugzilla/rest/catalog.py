"""REST routes for the site's version, time, products and fields."""

from flask import Blueprint

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value, unknown_name
from triage.sandbox.bugzilla.model import ANONYMOUS, NEEDINFO, UNSET, FakeComponent, FakeProduct
from triage.sandbox.bugzilla.rest.call import RestCall, no_such_route, rest_method
from triage.sandbox.bugzilla.site import ADMINISTRATOR, current_site
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import Json, as_number, format_time, one_or_many
from triage.sandbox.bugzilla.vocabulary import COLUMN_NAMES, PLAIN_SELECTS, Vocabulary

blueprint = Blueprint("catalog", __name__, url_prefix="/rest")

_PRODUCT_TYPES = ("accessible", "enterable", "selectable")
_STANDARD_FIELDS = ("summary", "whiteboard", "keywords", "status", "resolution", *PLAIN_SELECTS)
_FIRST_CUSTOM_FIELD_ID = 60
_FREE_TEXT, _SINGLE_SELECT, _KEYWORDS, _TRACKING_FLAG = 1, 2, 8, 99


@blueprint.get("/version")
def version() -> Json:
    """Answer without checking the API key, as the real server does."""
    site = current_site()
    return {
        "version": "20260820.1"
        if site.store.mozilla
        else "5.0.4.rh102"
        if site.store.red_hat
        else "5.2+"
    }


@blueprint.get("/configuration")
@rest_method
def configuration(call: RestCall) -> Json:
    """Return only the field values from Mozilla's much larger response."""
    if not call.store.mozilla:
        raise no_such_route()
    choices = call.store.vocabulary.choices
    return {"field": {name: {"values": values} for name, values in choices.items()}}


@blueprint.get("/time")
@rest_method
def time(call: RestCall) -> Json:
    times = dict.fromkeys(("db_time", "web_time", "web_time_utc"), format_time(call.now))
    return times | {"tz_name": "UTC", "tz_short_name": "UTC", "tz_offset": "+0000"}


@blueprint.get("/parameters")
@rest_method
def parameters(call: RestCall) -> Json:
    shown = {"maintainer": ADMINISTRATOR, "requirelogin": "0"}
    if call.user is not ANONYMOUS:
        shown |= {"usestatuswhiteboard": "1", "usetargetmilestone": "1", "useqacontact": "0"}
    return {"parameters": shown}


@blueprint.get("/product_<any(accessible, enterable, selectable):kind>")
@rest_method
def product_ids(call: RestCall, kind: str) -> Json:
    return {"ids": [product.id for product in _products_of_type(call, kind)]}


@blueprint.get("/product")
@blueprint.get("/product/<name>")
@rest_method
def products(call: RestCall, name: str | None = None) -> Json:
    names, ids, kinds = (one_or_many(call.params.get(key)) for key in ("names", "ids", "type"))
    # python-bugzilla's `/product/get` works because "get" is one more unknown name.
    if name is not None:
        (names if as_number(name) is None else ids).append(name)
    if not (names or ids or kinds):
        raise missing_value("ids, names or type")
    found = list(call.store.products.values())
    if kinds:
        typed = {product.id for kind in kinds for product in _products_of_type(call, kind)}
        found = [product for product in found if product.id in typed]
    if names or ids:
        wanted = {*map(str.lower, names), *map(as_number, ids)}
        found = [product for product in found if {product.name.lower(), product.id} & wanted]
    return {"products": [call.selection.apply(_product(call.store, it)) for it in found]}


def _products_of_type(call: RestCall, kind: str) -> list[FakeProduct]:
    if kind not in _PRODUCT_TYPES:
        raise BugzillaError(Code.OTHER, f"'{kind}' is not a type of product.")
    everything = list(call.store.products.values())
    if kind != "enterable":
        return everything
    if call.user is ANONYMOUS:
        return []
    return [it for it in everything if any(part.is_active for part in it.components.values())]


def _product(store: Store, product: FakeProduct) -> Json:
    return {
        "id": product.id,
        "name": product.name,
        "description": product.name,
        "classification": "Unclassified",
        "is_active": True,
        "has_unconfirmed": True,
        "default_milestone": UNSET,
        "components": [_component(store, it) for _, it in sorted(product.components.items())],
        "versions": _releases(product.versions),
        "milestones": _releases(product.milestones),
    }


def _releases(names: list[str]) -> list[Json]:
    return [
        {"id": names.index(name) + 1, "name": name, "sort_key": 0, "is_active": True}
        for name in sorted(names, key=str.lower)
    ]


def _component(store: Store, component: FakeComponent) -> Json:
    shape = {
        "id": component.id,
        "name": component.name,
        "description": component.name,
        "default_assigned_to": component.default_assignee,
        "default_qa_contact": "",
        "sort_key": 0,
        "is_active": component.is_active,
        "flag_types": {
            "bug": [_flag_type(store, name) for name in store.vocabulary.flag_types],
            "attachment": [],
        },
    }
    if store.red_hat:
        shape["sub_components"] = [
            {"name": name, "default_assigned_to": assignee, "is_active": True}
            for name, assignee in component.sub_components.items()
        ]
    return shape | {"triage_owner": ""} if store.mozilla else shape


def _flag_type(store: Store, name: str) -> Json:
    return {
        "id": store.vocabulary.flag_type_id(name),
        "name": name,
        "description": name,
        "cc_list": "",
        "sort_key": 1,
        "is_active": True,
        "is_requestable": True,
        "is_requesteeble": True,
        "is_multiplicable": name == NEEDINFO and store.needinfo_is_multiplicable,
        "grant_group": None,
        "request_group": None,
    }


@blueprint.get("/field/bug")
@blueprint.get("/field/bug/<name>")
@rest_method
def fields(call: RestCall, name: str | None = None) -> Json:
    vocabulary = call.store.vocabulary
    standard = (*_STANDARD_FIELDS, "type") if call.store.mozilla else _STANDARD_FIELDS
    numbered = [
        *enumerate(standard, start=1),
        *enumerate(vocabulary.custom_fields, start=_FIRST_CUSTOM_FIELD_ID),
    ]
    shapes = [_field(vocabulary, field_id, field) for field_id, field in numbered]
    known = {key: shape for shape in shapes for key in (shape["name"], str(shape["id"]))}
    wanted = [*one_or_many(name), *one_or_many(call.params.get("names"))]
    for key in wanted:
        if key not in known:
            raise unknown_name("field", key)
    return {"fields": list(map(call.selection.apply, [known[key] for key in wanted] or shapes))}


def _field(vocabulary: Vocabulary, field_id: int, name: str) -> Json:
    shape = {
        "id": field_id,
        "name": COLUMN_NAMES.get(name, name),
        "display_name": name.removeprefix("cf_").replace("_", " ").title(),
        "type": _FREE_TEXT,
        "is_custom": name.startswith("cf_"),
        "is_mandatory": False,
        "is_on_bug_entry": name.startswith("cf_"),
        "visibility_field": None,
        "visibility_values": [],
    }
    if name in vocabulary.tracking_flags:
        return shape | {"type": _TRACKING_FLAG}
    if name not in vocabulary.choices:
        return shape
    values = [
        {"name": value, "sort_key": 10 * rank, "sortkey": 10 * rank, "visibility_values": []}
        | ({"is_open": value not in vocabulary.closed_statuses} if name == "status" else {})
        for rank, value in enumerate(vocabulary.choices[name])
    ]
    kind = _KEYWORDS if name == "keywords" else _SINGLE_SELECT
    return shape | {"type": kind, "value_field": None, "values": values}
