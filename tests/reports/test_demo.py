import os
import re
import subprocess
import sys
from dataclasses import replace

import requests
from playwright.sync_api import expect

from store.client import open_store


def test_the_demo_leads_from_an_alert_to_the_next_label_without_signing_in(store, environment_for, browser):
    command = [sys.executable, "-m", "cli", "demo", "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | environment_for(store), stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            address = re.search(r"http://\S+", demo.stdout.readline())[0]
            page = browser.new_page(base_url=address)
            page.goto("/triage")
            page.get_by_role("link", name=re.compile("Emotet check-in")).first.click()
            page.locator("a[href^='/iocs/i-']").first.click()
            page.locator("a[href^='/reports/r-']").first.click()
            expect(page.locator("#labels")).to_contain_text("TrickBot")
            page.goto("/?q=emotet")
            page.locator("#suggestions").get_by_title("Narrow to TrickBot").click()
            expect(page.locator(".hits")).to_contain_text("MITRE")
            page.close()
            assert requests.post(f"{address}/api/v1/ingest", data="A report").status_code == 401
            assert store.count("reports") == 0
        finally:
            demo.terminate()
            open_store(
                replace(store.settings, index_prefix=f"{store.settings.index_prefix}-demo")
            ).indices.delete_all()
