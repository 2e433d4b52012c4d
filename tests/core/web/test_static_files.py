from tests.support.team import ALICE
from tests.support.visitor import Visitor


def test_a_static_file_is_kept_for_a_year_by_its_version_alone_and_has_no_cookie(team):
    alice = Visitor(team, ALICE)
    address = alice.open("/").html.select_one("link[rel=stylesheet]")["href"]
    path, _, version = address.partition("?v=")
    other = alice.open("/").html.select("link[rel=stylesheet]")[1]["href"]
    assert version not in other

    response = alice.open(address, buffered=True).response
    cache = response.cache_control
    assert (cache.max_age, cache.immutable, bool(cache.no_cache)) == (365 * 86400, True, False)
    assert "Set-Cookie" not in response.headers
    assert "Cookie" not in response.vary
    for unversioned in (path, f"{path}?v=earlier"):
        assert alice.open(unversioned, buffered=True).response.cache_control.no_cache
    assert alice.open(f"/static/missing.css?v={version}").status == 404
