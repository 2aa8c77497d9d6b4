"""Runs in Playwright's environment: a JSON list of visits in, a list of what was seen out.

A visit has a `path`, and may have a colour `scheme`, a `width` and `height`, a selector to
`click`, a script whose value to `tell`, a `picture` to save, and `unguarded` to ignore the page's
own policy.
"""

import json
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright


def look(browser, path, scheme="light", width=900, height=700, unguarded=False, **asked):
    viewport = {"width": width, "height": height}
    with browser.new_context(color_scheme=scheme, viewport=viewport, bypass_csp=unguarded) as tab:
        page, address = tab.new_page(), Path(path).as_uri()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        started = time.perf_counter()
        page.goto(address, timeout=120_000)
        page.evaluate("new Promise(requestAnimationFrame)")
        seconds = time.perf_counter() - started
        if "click" in asked:
            page.click(asked["click"])
        told = page.evaluate(asked.get("tell", "null"))
        if "picture" in asked:
            page.mouse.move(0, 0)
            page.screenshot(path=asked["picture"])
        others = [url for url in requests if url != address and not url.startswith("data:")]
        return {"told": told, "requests": others, "complaints": complaints, "seconds": seconds}


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    json.dump([look(chromium, **visit) for visit in json.load(sys.stdin)], sys.stdout)
