"""Working the review page as a person would."""

import csv
import secrets
from contextlib import contextmanager

import cv2
import numpy as np

import faceaudit
from faceaudit.data.pictures import read_picture
from faceaudit.review.server import application
from faceaudit.review.session import Session
from tests.people import nosed, pattern

WIDTH, HEIGHT = 200, 120


def scene(seed, *noses):
    pixels = cv2.resize(pattern(np.random.default_rng(seed), 40, WIDTH), (WIDTH, HEIGHT))
    return nosed(pixels.clip(40, 215).astype(np.uint8), *noses)


class Reviewer:
    def __init__(self, server, folder, detector):
        self.server, self.folder, self.detector = server, folder, detector

    def redact(self, **options):
        given = {
            "out": self.folder / "out",
            "detector": self.detector,
            "margin": 0,
            "cover": "faces",
        } | options
        return faceaudit.redact(self.folder / "in", **given)

    def serve(self, release="out"):
        """As a new process would: nothing but the files is left of the last one."""
        self.session, self.token = Session(self.folder / release, faceaudit.redact), secrets.token_hex()
        self.server.app = application(self.session, self.token)
        self.address = f"http://127.0.0.1:{self.server.port}/{self.token}/"

    @contextmanager
    def in_tab(self, tab):
        self.tab, faults = tab, []

        def on_request(request):
            if not request.url.startswith(("data:", f"http://127.0.0.1:{self.server.port}/")):
                faults.append(request.url)

        def on_error(error):
            faults.append(error)

        tab.on("pageerror", on_error)
        tab.on("request", on_request)
        yield
        self.server.app = application(None, "gone")
        tab.goto("about:blank")
        tab.remove_listener("pageerror", on_error)
        tab.remove_listener("request", on_request)
        assert not faults

    def open(self, name=None, release="out"):
        if not (self.folder / release).exists():
            self.redact()
        self.serve(release)
        self.tab.goto(self.address)
        self.settle()
        if name:
            self.find(name)

    def settle(self):
        """Until every edit is saved and the pictures are on screen."""
        self.until("/(up to|out of) date/.test($('status').textContent) && $('panes').ariaBusy === 'false'")

    def until(self, condition):
        script = f"() => {{ const $ = (id) => document.getElementById(id); return {condition}; }}"
        self.tab.wait_for_function(script)

    def press(self, keys):
        for key in keys.split():
            self.tab.keyboard.press(key)
            self.settle()

    def enter(self, shortcut, text):
        self.tab.keyboard.press(shortcut)
        self.tab.keyboard.insert_text(text)
        self.press("Enter")

    def find(self, name):
        self.enter("f", name)
        assert name in self.text("name")

    def update(self):
        with self.tab.expect_response("**/update"):
            self.tab.keyboard.press("r")
        self.until("$('status').textContent === 'The release is up to date' || $('alarm').textContent")
        assert not self.text("alarm")
        self.settle()

    def text(self, element):
        return self.tab.text_content(f"#{element}")

    def drag(self, start, end=None):
        """In the picture's pixels. With no end, it is a click."""
        sheet, mouse = self.tab.locator("#sheet").bounding_box(), self.tab.mouse
        for (x, y), act in ((start, mouse.down), (end or start, mouse.up)):
            mouse.move(sheet["x"] + x / WIDTH * sheet["width"], sheet["y"] + y / HEIGHT * sheet["height"])
            act()
        self.settle()

    def boxes(self):
        """On screen, in the picture's pixels."""
        sides = self.tab.locator("#boxes .box").evaluate_all(
            "(all) => all.map(({style}) => [style.left, style.top, style.width, style.height].map(parseFloat))"
        )
        scale = np.tile([WIDTH / 100, HEIGHT / 100], 2)
        return sorted(tuple((scale * [x, y, x + w, y + h]).round().tolist()) for x, y, w, h in sides)

    def rows(self, name):
        with (self.folder / "out-review/boxes.csv").open(newline="") as table:
            return [row for row in csv.DictReader(table) if row["file"] == name]

    def add_rows(self, *lines):
        with self.redact().boxes.open("a") as table:
            table.write("\n".join(lines) + "\n")

    def black(self, name, *points):
        pixels = read_picture(self.folder / "out" / name)
        return [not pixels[y, x].any() for x, y in points]
