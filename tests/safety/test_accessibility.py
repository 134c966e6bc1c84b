import pytest
from axe_playwright_python.sync_playwright import Axe

from web.app import create_app

VIEWS = {
    "light desktop": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 375, "height": 700}},
}


@pytest.mark.parametrize("view", VIEWS)
def test_no_page_has_a_serious_fault_or_scrolls_sideways(filled, routes_of, visit, view):
    routes = routes_of(create_app(filled.store), filled.ids)
    addresses = [
        address for method, _, address, route in routes if method == "GET" and not route.include_in_schema
    ]
    page, faults = visit(filled.store, **VIEWS[view]), []
    for address in [*addresses, "/?q=emotet", "/?q=(", "/everything?q=emotet"]:
        if page.request.get(address).headers["content-type"].startswith("text/html"):
            page.goto(address)
            for violation in Axe().run(page).response["violations"]:
                if violation["impact"] in ("serious", "critical"):
                    faults.append((address, violation["id"], violation["nodes"][0]["html"][:200]))
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append((address, "scrolls sideways"))
    assert not faults, "\n".join(map(str, faults))
