"""A tab that shows the page, and what a person does in it."""

from contextlib import contextmanager
from time import monotonic

from playwright.sync_api import expect

from checkers_env import read_pdn

PATIENCE = 20_000  # milliseconds, for a busy machine. `warm_up` has done all the slow work.

expect.set_options(timeout=PATIENCE)


_DROP = """(target, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "dropped.pdn"));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

_FORGET = """async () => {
  sessionStorage.clear();
  Storage.prototype.setItem = () => {};
  const { keptGames } = await import("/static/storage.js");
  keptGames.put = () => {};
  for (const key of [...keptGames.entries.keys()]) keptGames.delete(key);
  await keptGames.refresh();
}"""


def _is_complete(download):
    return download.suffix not in (".crdownload", ".part") and download.stat().st_size > 0


class Tab:
    def __init__(self, page, url, downloads):
        """`faults` gets any script's error, and any request to another address."""
        self.page, self.faults, self._servers, self._downloads = page, [], set(), downloads
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and self.faults.append(said.text))
        page.on("request", self._check_address)
        self.visit(url)

    def _check_address(self, request):
        if not request.url.removeprefix("blob:").startswith(tuple(self._servers)):
            self.faults.append(request.url)

    def visit(self, url):
        """Like a new tab, but without the cost of starting one."""
        self.url = url
        self._servers.add(url)
        if self.page.url != "about:blank":
            self.page.evaluate(_FORGET)
        self.page.goto(url)
        expect(self[".piece"].first).to_be_attached()

    def resize(self, width, height):
        if self.page.viewport_size != (size := {"width": width, "height": height}):
            self.page.set_viewport_size(size)

    def reload(self):
        self.page.reload()
        expect(self[".piece"].first).to_be_attached()

    def return_to(self, words):
        self["#history"].click()
        self["#history-list .game-entry"].filter(has_text=words).click()
        expect(self["#history-dialog"]).to_be_hidden()

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def square(self, name):
        return self[f".square[data-name='{name}']"]

    def click(self, *names):
        for name in names:
            self.square(name).click(force=True)  # no waiting, since squares do not move

    def tap(self, locator):
        """Playwright's taps do nothing in a stock Firefox."""
        is_firefox = self.page.context.browser.browser_type.name == "firefox"
        (locator.click if is_firefox else locator.tap)()

    def drag(self, origin, landing):
        self.square(origin).drag_to(self.square(landing))

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type_move(self, text):
        self["#move-text"].focus()
        self.keys("End", *text, "Enter")

    def fits_the_width(self):
        content, room = self["html"].evaluate("html => [html.scrollWidth, html.clientWidth]")
        return content == room <= self.page.viewport_size["width"]

    def targets(self):
        return set(self[".square.target"].evaluate_all("all => all.map(s => s.dataset.name)"))

    def new_game(self, variant="american", fen="", black="You", white="You"):
        self["#new-game"].click()
        self["#new-variant"].select_option(variant)
        self["#black-agent"].select_option(label=black)
        self["#white-agent"].select_option(label=white)
        self["#new-fen"].fill(fen)
        self.keys("Enter")
        expect(self["#new-dialog"]).to_be_hidden()

    def load(self, text):
        file = {"name": "games.pdn", "mimeType": "text/plain", "buffer": text.encode()}
        self["#file"].set_input_files(file)

    def drop(self, text):
        self["#board"].evaluate(_DROP, text)

    def press_at_once(self, *buttons):
        """Before the server can answer the first."""
        self.page.evaluate("ids => ids.forEach(id => document.getElementById(id).click())", buttons)

    @contextmanager
    def holding(self, question):
        """Requests of this kind wait in the list until the block ends."""
        held = []
        self.page.route(
            f"**/api/{question}",
            lambda route: route.continue_() if held is None else held.append(route),
        )
        yield held
        waiting, held = held, None
        for route in waiting:
            route.continue_()

    def download(self):
        """Read from the browser's folder, since Playwright hears of no download in Firefox."""
        self["#download"].click()
        deadline = monotonic() + PATIENCE / 1000
        while not (files := [file for file in self._downloads.iterdir() if _is_complete(file)]):
            assert monotonic() < deadline, f"no download: {self['#notice'].inner_text()}"
            self.page.wait_for_timeout(20)
        (game,) = read_pdn(files[0])
        files[0].unlink()
        return game

    def expect_moves(self, *moves):
        expect(self["#moves button"]).to_have_text(list(moves))
