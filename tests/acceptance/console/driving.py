"""What a user does in the console, and a table to do it with."""

import json
import os
import random
import subprocess
from dataclasses import dataclass

from playwright.sync_api import Page, expect

from tests.support.machine import program

FOREST = {"type": "random_forest", "n_estimators": 10}


def customers(names=("age", "plan", "churned"), labels=("no", "yes"), rows=120):
    """JSON records, in which the first column decides the last."""
    rng = random.Random(0)
    records = []
    for _ in range(rows):
        age = rng.randint(18, 80)
        label = labels[
            min(len(labels) - 1, max(0, age + rng.randint(-9, 9) - 25) // 20)
        ]
        records.append(dict(zip(names, (age, rng.choice(labels), label), strict=True)))
    return json.dumps(records)


@dataclass
class Console:
    page: Page
    key: str

    @property
    def title(self):
        return self.page.get_by_role("heading", level=1)

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    def sign_in(self, key):
        self.field("API key").fill(key)
        self.page.keyboard.press("Enter")

    def open(self, address):
        self.page.goto(f"/#/{address}")
        self.settle()

    def settle(self):
        """Wait until the page, and all that it loads afterwards, is drawn."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        pending = "main[inert], .loading, .plot:not(:has(.main-svg))"
        expect(self.page.locator(pending)).to_have_count(0)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def pick(self, label, text):
        """Search in a picker, and choose the first match."""
        self.field(label).fill(text)
        self.page.get_by_role("option", name=text).first.click()

    def press(self, name):
        """Click a button, in the dialog if one is open."""
        area = self.page.locator("dialog, body:not(:has(dialog))")
        area.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()
        self.settle()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator("section.card", has=heading)

    def column(self, position):
        """The cells of one column of the page's table, counted from 1."""
        return self.page.locator(f"tbody td:nth-child({position})")

    def drop(self, name, text):
        make = """([name, text]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([text], name));
          return transfer;
        }"""
        event = {"dataTransfer": self.page.evaluate_handle(make, [name, text])}
        self.page.get_by_text("Drop a file here").dispatch_event("drop", event)

    def train(self, spec):
        self.field("Spec").fill(json.dumps(spec))
        self.press("Start training")

    def run_curl(self, action, folder):
        """Copy the command for `action`, run it in a shell, and give the answer."""
        program("curl")
        dock = self.page.get_by_role("complementary")
        expect(dock.get_by_role("status")).to_have_text(action)
        self.press("Copy curl")
        expect(dock.get_by_role("button")).to_have_text("Copied")
        command = self.page.evaluate("navigator.clipboard.readText()")
        assert self.key not in command
        answer = subprocess.check_output(
            ["sh", "-c", f"{command} --silent"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "KEY": self.key},
        )
        return json.loads(answer)

    def overflow(self):
        """By how many pixels the page is wider than its window."""
        return self.page.evaluate("document.documentElement.scrollWidth - innerWidth")
