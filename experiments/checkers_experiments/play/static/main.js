// Puts the page together.

import { AnalysisView } from "./analysis.js";
import { fetchSetup } from "./api.js";
import { listenToBoard } from "./board-input.js";
import { BoardView } from "./board.js";
import { byId, capital, setText } from "./dom.js";
import { MoveList } from "./move-list.js";
import { NewGameDialog } from "./new-game.js";
import { PdnFiles } from "./pdn.js";
import { Session } from "./session.js";
import { drawStatus } from "./status.js";
import { allTabs, thisTab } from "./storage.js";

/** Each of these keys presses a button. */
const KEYS = {
  arrowleft: "back",
  arrowright: "forward",
  ",": "back",
  ".": "forward",
  home: "first",
  end: "last",
  u: "undo",
  f: "flip",
  a: "analyse",
  n: "new-game",
  p: "pause",
  s: "step",
  "?": "help",
};

class Page {
  flipped = false;

  constructor(setup) {
    const begin = (game, options) => this.begin(game, options);
    this.setup = setup;
    this.session = new Session((slide) => this.draw(slide));
    this.board = new BoardView(byId("board"));
    this.moves = new MoveList(this.session);
    this.analysis = new AnalysisView(setup, this.session, this.board);
    this.newGame = new NewGameDialog(setup, this.session, begin);
    this.files = new PdnFiles(setup, this.session, begin);
  }

  async open() {
    await this.#resume().catch(() => this.begin(this.setup.start));
    listenToBoard(this.board, this.session);
    this.#listenToButtons();
    document.addEventListener("keydown", (event) => this.#onKey(event));
    // Not on each change: a loaded game may be large, and a drag redraws often.
    window.addEventListener("pagehide", () => this.#remember());
    document.addEventListener("visibilitychange", () => this.#remember());
  }

  /** A lone person sits at the bottom, and otherwise the side that moves first. */
  async begin(game, options) {
    const { session } = this;
    await session.start({ moves: [], ending: null, loaded: null, ...game }, options);
    this.flipped = (session.people.length === 1 ? session.people[0] : session.view.rules.first) === "black";
    this.draw();
  }

  draw(slide) {
    if (!this.session.view) return;
    this.board.draw(this.session, this.flipped, slide);
    drawStatus(this.setup, this.session, this.flipped);
    this.files.draw();
    this.analysis.draw(this.flipped);
    this.moves.draw();
  }

  #remember() {
    const { record, ply, paused } = this.session;
    const [start, flipped, analysing] = [this.setup.start, this.flipped, this.analysis.isOpen];
    thisTab.set("game", { start, record, ply, paused, flipped, analysing });
  }

  /** Rejects if this tab has no game, or the server has since been started for another. */
  async #resume() {
    const { start, record, ply, paused, flipped, analysing } = thisTab.get("game");
    const isOffered = (player) => !player || this.setup.agents.some(({ id }) => id === player.agent);
    if (JSON.stringify(start) !== JSON.stringify(this.setup.start) || !Object.values(record.players).every(isOffered)) {
      throw new Error("the stored game belongs to another command line");
    }
    this.flipped = flipped;
    this.analysis.isOpen = analysing;
    await this.session.start(record, { ply, paused });
  }

  #listenToButtons() {
    const { session } = this;
    const actions = {
      first: () => session.goTo(0),
      back: () => session.goTo(session.ply - 1),
      forward: () => session.goTo(session.ply + 1),
      last: () => session.goTo(session.plies),
      undo: () => session.undo(),
      draw: () => session.offerDraw(),
      resign: () => session.resign(),
      pause: () => session.setPaused(!session.paused),
      step: () => session.letAgentMove({ once: true }),
      restore: () => session.restoreRecordedGame(),
      again: () => {
        const { variant, fen, players } = session.record;
        this.begin({ variant, fen, players }).catch((error) => session.say(error.message));
      },
      flip: () => {
        this.flipped = !this.flipped;
        this.draw();
      },
      analyse: () => {
        this.analysis.toggle();
        this.draw();
      },
      "new-game": () => this.newGame.open(),
      help: () => byId("help-dialog").showModal(),
      scheme: switchScheme,
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    for (const button of document.querySelectorAll("[data-close]")) {
      button.addEventListener("click", () => button.closest("dialog").close());
    }
    byId("fen").addEventListener("focus", ({ target }) => target.select());
    byId("type-move").addEventListener("submit", async (event) => {
      event.preventDefault();
      const field = byId("move-text");
      const typed = field.value;
      if (typed.trim() && (await session.play(typed)) && field.value === typed) field.value = "";
    });
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    // A field in a dialog keeps the focus for a moment after the dialog has closed.
    if (event.target.matches("main :is(input:not([type=checkbox]), select)")) {
      if (key === "escape") event.target.blur();
      return;
    }
    if (key === "escape") this.session.putBack();
    else if (key === "b") this.board.grid.querySelector("[tabindex='0']").focus();
    else if (key === "m") byId("move-text").focus();
    else if (key in KEYS && !byId(KEYS[key]).hidden) byId(KEYS[key]).click();
    else return;
    event.preventDefault();
  }
}

function switchScheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.scheme ? dataset.scheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.scheme = isDark ? "light" : "dark";
  allTabs.set("scheme", dataset.scheme);
}

document.documentElement.dataset.scheme = allTabs.get("scheme") ?? "";
try {
  await new Page(await fetchSetup()).open();
} catch (error) {
  setText(byId("notice"), capital(error.message));
}
