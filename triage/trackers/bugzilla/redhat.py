"""Converts between Red Hat's Bugzilla data and the standard shapes.

A sub-component counts as a component of its own, named `component::sub-component`. People then
choose it wherever they choose a component, and it has its own default assignee.
"""

from collections.abc import Mapping
from typing import Any

SUB_COMPONENT = "sub_component"
# The API's name for the field, and the database's, which changes may be listed under.
SUB_COMPONENT_FIELDS = ("sub_components", "rh_sub_components")
SEPARATOR = "::"

# Every component repeats every flag type, at some 6 kB each, so we do not ask for them.
# Red Hat's needinfo is on all components, and a bug may have several.
NEEDINFO_EVERYWHERE = {"bug": [{"name": "needinfo", "is_multiplicable": True}]}


def full_name(component: str, sub_component: str) -> str:
    return f"{component}{SEPARATOR}{sub_component}" if sub_component else component


def with_single_values(bug: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the first of a bug's components, versions and sub-components, which Red Hat lists."""
    single = dict(bug)
    for name in ("component", "version"):
        if isinstance(values := bug.get(name), list) and values:
            single[name] = values[0]
    by_component = bug.get("sub_components")
    if isinstance(by_component, dict) and isinstance(component := single.get("component"), str):
        chosen = by_component.get(component)
        single[SUB_COMPONENT] = chosen[0] if isinstance(chosen, list) and chosen else ""
    return single


def with_sub_components_listed(components: Any) -> Any:
    """Add each sub-component to a product's components. Its parent then takes no new bugs."""
    if not isinstance(components, list):
        return components
    listed = []
    for parent in components:
        children = parent.get("sub_components") if isinstance(parent, dict) else None
        added = [
            {
                **parent,
                "name": full_name(parent.get("name", ""), child["name"]),
                "is_active": parent.get("is_active", True) and child.get("is_active", True),
                "default_assigned_to": child.get("default_assigned_to")
                or parent.get("default_assigned_to", ""),
            }
            for child in (children if isinstance(children, list) else ())
            if isinstance(child, dict) and child.get("name")
        ]
        has_choice = any(child["is_active"] for child in added)
        listed += [{**parent, "is_active": False} if has_choice else parent, *added]
    return listed


def as_request(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of an update or new bug, with the sub-component in Red Hat's format."""
    request = dict(fields)
    if "component" in request:
        request["component"], _, named = request["component"].partition(SEPARATOR)
        if chosen := request.pop(SUB_COMPONENT, named):
            request["sub_components"] = {request["component"]: [chosen]}
    return request
