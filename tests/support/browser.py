"""The HTML report in a real Chromium, and in Firefox."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from importlib import import_module

from oloproof_action.report import html


@contextmanager
def chromium(binary, driver, folder):
    webdriver = import_module("selenium.webdriver")  # only the `heavy` extra has it
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = [
        "headless",
        "no-sandbox",
        "disable-gpu",
        "disable-background-networking",
        "disable-component-update",
    ]
    for flag in (*flags, f"user-data-dir={folder / 'profile'}"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield Browser(session, folder / "report.html")


# Firefox reports nothing and fetches nothing. The tests also give it no network.
_QUIET_FIREFOX = [
    "app.update.auto",
    "app.normandy.enabled",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "extensions.update.enabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "toolkit.telemetry.enabled",
    "toolkit.telemetry.unified",
]


def evaluate_in_firefox(binary, folder, url, expression):
    """The text that an expression gives on a page. Debian has no geckodriver, so this speaks BiDi."""
    (folder / "user.js").write_text("".join(f'user_pref("{name}", false);\n' for name in _QUIET_FIREFOX))
    command = [binary, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), "MOZ_CRASHREPORTER_DISABLE": "1"}
    with subprocess.Popen(command, env=environ, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(line.split()[-1] for line in firefox.stderr if "BiDi listening" in line)
            connect = import_module("websocket").create_connection  # which selenium brings
            with closing(connect(f"{address}/session", timeout=120, suppress_origin=True)) as socket:
                _ask(socket, "session.new", capabilities={})
                tab = _ask(socket, "browsingContext.create", type="tab")
                _ask(socket, "browsingContext.navigate", url=url, wait="complete", **tab)
                answer = _ask(socket, "script.evaluate", expression=expression, target=tab, awaitPromise=True)
                return answer["result"]["value"]
        finally:
            firefox.terminate()


def _ask(socket, method, **params):
    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
    return json.loads(socket.recv())["result"]


class Browser:
    def __init__(self, driver, file):
        self.driver, self.file = driver, file
        self._written = None

    def open(self, result, address=""):
        if result is not self._written:
            self.file.write_text(html.render(result), encoding="utf-8")
            self._written = result
        self.visit(self.file.as_uri() + address)

    def visit(self, url):
        """Loads an address afresh, as a colleague who was sent it would."""
        self.driver.get("about:blank")
        self.driver.get(url)

    def emulate(self, width=1200, **media):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": name.replace("_", "-"), "value": value} for name, value in media.items()]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        """Waits until the page has handled its events and drawn itself."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def wait_for_cases(self):
        """A large report unpacks its cases after it has loaded."""
        self.driver.execute_async_script(
            """const done = arguments[0];
            const check = () => (document.querySelector(".case") ? done() : setTimeout(check, 5));
            check();"""
        )
        self.settle()

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.run(script, selector)

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def choose(self, name, value):
        self.click(f'#{name} option[value="{value}"]')

    def press(self, keys):
        """Types on the keyboard, into whatever has the focus."""
        import_module("selenium.webdriver").ActionChains(self.driver).send_keys(keys).perform()
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def in_view(self, selector):
        """Whether the first such element is drawn, and lies wholly on the screen."""
        script = """const node = document.querySelector(arguments[0]), box = node.getBoundingClientRect();
            const fits = box.top >= -1 && box.bottom <= innerHeight && box.right <= innerWidth;
            return node.checkVisibility() && fits"""
        return self.run(script, selector)
