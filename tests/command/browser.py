"""Headless Chromium, driven through its DevTools protocol on a pair of pipes."""

import base64
import io
import json
import os
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import ROOT

LAPTOP, TABLET = (1280, 760), (820, 1100)
FLAGS = (
    "--headless --no-sandbox --no-first-run --disable-background-networking --disable-component-update "
    "--no-proxy-server --use-angle=swiftshader --enable-unsafe-swiftshader --remote-debugging-pipe"
)


class Browser:
    def __init__(self, profile):
        command = [
            "sh",
            "-c",
            f'exec chromium {FLAGS} --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1',
            profile,
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""
        self.sent = 0
        self.errors = []
        self.dialogs = []
        self.downloads = Path(profile, "downloads")
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()

    def send(self, method, session=None, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params}
        self.process.stdin.write(
            json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0"
        )
        self.process.stdin.flush()
        return self.sent

    def call(self, method, session=None, **params):
        asked = self.send(method, session, **params)
        while True:
            while b"\0" not in self.unread:
                more = os.read(self.process.stdout.fileno(), 1 << 20)
                assert more, "the browser has gone"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
            if message.get("method") == "Page.javascriptDialogOpening":
                self.dialogs.append(message["params"]["type"])
                self.send("Page.handleJavaScriptDialog", message["sessionId"], accept=True)
            if message.get("id") == asked:
                assert "error" not in message, message
                return message["result"]


class Page:
    """A tab, in a window of its own so that it is never hidden."""

    def __init__(self, browser):
        self.browser = browser
        self.errors = browser.errors
        target = browser.call("Target.createTarget", url="about:blank", newWindow=True)
        self.session = browser.call("Target.attachToTarget", **target, flatten=True)["sessionId"]
        self.call("Runtime.enable")
        self.call("Page.enable")
        self.resize(*LAPTOP)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def until(self, condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline, (self.errors, self.text("body"))
            time.sleep(0.03)

    def settle(self, error=""):
        """Waits until the page has no more to ask, and has drawn what it got."""
        self.until(
            lambda: self.evaluate("document.body && document.body.getAttribute('aria-busy')") == "false"
        )
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        shown = self.text("#error")
        assert not self.errors and (error in shown if error else not shown), (self.errors, shown)

    def resize(self, width, height):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def leave(self):
        self.call("Page.navigate", url="about:blank")
        self.until(lambda: self.evaluate("location.href") == "about:blank")

    def open(self, address, error=""):
        self.leave()
        self.call("Page.navigate", url=address)
        self.settle(error)

    def centres(self, selector):
        middle = "(box) => [box.x + box.width / 2, box.y + box.height / 2]"
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate(f"{found}.map((e) => e.getBoundingClientRect()).map({middle})")

    def drag(self, places, touch=False, error=""):
        last = len(places) - 1
        for i, (x, y) in [*enumerate(places), (-1, places[last])]:
            step = 0 if i == 0 else 2 if i < 0 else 1
            if touch:
                points = [] if i < 0 else [{"x": x, "y": y}]
                self.call(
                    "Input.dispatchTouchEvent",
                    type=("touchStart", "touchMove", "touchEnd")[step],
                    touchPoints=points,
                )
            else:
                kind = ("mousePressed", "mouseMoved", "mouseReleased")[step]
                self.call(
                    "Input.dispatchMouseEvent",
                    type=kind,
                    x=x,
                    y=y,
                    button="left",
                    buttons=int(i >= 0),
                    clickCount=1,
                )
        self.settle(error)

    def click(self, selector, error=""):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        self.drag(self.centres(selector)[:1], error=error)

    def slide(self, selector, share):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        self.drag([(box["x"] + 1 + share * (box["width"] - 2), box["y"] + box["height"] / 2)])

    def select(self, name, text, error=""):
        """A menu's list is no part of the page, so no pointer event reaches it."""
        self.evaluate(f"""{{
            const menu = document.querySelector({f"select[name='{name}']"!r});
            menu.value = [...menu.options].find((option) => option.text === {text!r}).value;
            menu.dispatchEvent(new Event('change'));
        }}""")
        self.settle(error)

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((e) => e.textContent)")

    def wheel(self, place, by):
        self.call("Input.dispatchMouseEvent", type="mouseWheel", x=place[0], y=place[1], deltaX=0, deltaY=by)
        self.settle(self.text("#error"))

    def drop(self, selector, *paths, error=""):
        x, y = self.centres(selector)[0]
        dragged = {
            "items": [],
            "files": [str(Path(path).resolve()) for path in paths],
            "dragOperationsMask": 1,
        }
        for step in ("dragEnter", "dragOver", "drop"):
            self.call("Input.dispatchDragEvent", type=step, x=x, y=y, data=dragged)
        self.settle(error)

    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.screenshot())).convert("RGB"), int)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def command(self):
        """The words at its foot without their output, and the project's folder."""
        program, *words, flag, output = shlex.split(self.text("#command"))
        assert (program, flag) == ("pliant", "-o")
        return words, Path(*Path(output).parts[:2])

    def output(self):
        return shlex.split(self.text("#command"))[-1]

    def photograph(self, name):
        pictures = ROOT / "build" / "pictures"
        pictures.mkdir(exist_ok=True)
        for device, size in (("tablet", TABLET), ("laptop", LAPTOP)):
            self.resize(*size)
            self.settle(self.text("#error"))
            (pictures / f"studio-{name}-{device}.png").write_bytes(self.screenshot())
            assert self.evaluate("document.documentElement.scrollWidth <= innerWidth")


@contextmanager
def first_page(profile):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    browser = Browser(profile)
    try:
        yield Page(browser)
    finally:
        browser.close()
