// Puts the page together.

import { AnalysisView } from "./analysis.js";
import { connect, NO_ANSWER, RETRY_PAUSE, server, wait } from "./api.js";
import { listenToBoard } from "./board-input.js";
import { BoardView } from "./board.js";
import { byId, capital, setText } from "./dom.js";
import { GameHistory, recordOf } from "./history.js";
import { MoveList } from "./move-list.js";
import { NewGameDialog } from "./new-game.js";
import { PdnFiles } from "./pdn.js";
import { agentOf, COLORS } from "./players.js";
import { Session } from "./session.js";
import { drawStatus } from "./status.js";
import { allTabs, keptFiles, keptGames, thisTab } from "./storage.js";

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
  g: "history",
  p: "pause",
  s: "step",
  "?": "help",
};

class Page {
  flipped = false;
  /** The game that the command line asked for when this page was loaded. */
  #start = server.setup.start;

  constructor() {
    const begin = (game, options) => this.begin(game, options);
    this.session = new Session((slide) => this.draw(slide));
    this.board = new BoardView(byId("board"));
    this.moves = new MoveList(this.session);
    this.analysis = new AnalysisView(this.session, this.board);
    this.newGame = new NewGameDialog(this.session, begin);
    this.files = new PdnFiles(this.session, begin);
    this.history = new GameHistory(this.session, (record) => begin(record, { onHold: true }));
    this.session.readyToMoveOn = () => this.analysis.finished();
  }

  async open() {
    await Promise.all([keptGames.refresh(), keptFiles.refresh()]);
    while (!this.session.view) {
      await this.#resume().catch((error) => {
        if (error.refused ?? !error.unanswered) throw error;
        showFailure(error);
        return wait(RETRY_PAUSE);
      });
    }
    server.changed = () => {
      for (const notice of document.querySelectorAll("dialog .notice")) setText(notice, "");
      this.newGame.offerAgents();
      this.session.serverChanged();
    };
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
    const day = new Date().toLocaleDateString("sv"); // which writes it as ISO does
    const fresh = { id: crypto.randomUUID(), day, moves: [], ending: null, loaded: null };
    await session.start({ ...fresh, ...game }, options);
    this.flipped = (session.people.length === 1 ? session.people[0] : session.view.rules.first) === "black";
    this.draw();
  }

  draw(slide) {
    if (!this.session.view) return;
    this.history.keep();
    this.board.draw(this.session, this.flipped, slide);
    drawStatus(this.session, this.flipped);
    this.files.draw();
    this.analysis.draw(this.flipped);
    this.moves.draw();
  }

  #remember() {
    const { record, ply, onHold } = this.session;
    const [start, flipped, analysis] = [this.#start, this.flipped, this.analysis.choices];
    thisTab.set("view", { start, record, ply, onHold, flipped, analysis });
  }

  /** Continues this tab's game, unless the server has since been started for another. */
  async #resume() {
    const stored = thisTab.get("view");
    if (!stored) return this.begin(this.#start);
    const { start, ply, onHold, flipped, analysis } = stored;
    const record = recordOf(stored);
    this.analysis.choices = analysis;
    const isOffered = COLORS.every((color) => !record.players[color] || agentOf(record, color));
    if (isOffered && JSON.stringify(start) === JSON.stringify(this.#start)) {
      this.flipped = flipped;
      try {
        return await this.session.start(record, { ply, onHold });
      } catch (error) {
        if (!error.refused) throw error;
      }
    }
    await this.begin(this.#start);
    if (record.moves.length) this.session.say("The server was restarted with other options. Your last game is kept under Games.", "news");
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
        const { variant, fen } = session.record;
        const players = { black: session.playerOf("black"), white: session.playerOf("white") };
        this.begin({ variant, fen, players }).catch((error) => session.report(error));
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
      notice: () => getSelection().isCollapsed && session.dismissNotice(),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    for (const button of document.querySelectorAll("[data-close]")) {
      button.addEventListener("click", () => button.closest("dialog").close());
    }
    byId("fen").addEventListener("focus", ({ target }) => target.select());
    byId("type-move").addEventListener("submit", (event) => {
      event.preventDefault();
      const field = byId("move-text");
      const text = field.value.trim();
      field.value = "";
      if (text) session.play(text, { typed: true });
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

function showFailure(error) {
  setText(byId("notice"), capital(error.message));
}

function switchScheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.scheme ? dataset.scheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.scheme = isDark ? "light" : "dark";
  allTabs.set("scheme", dataset.scheme);
}

document.documentElement.dataset.scheme = allTabs.get("scheme") ?? "";
server.changed = () => setText(byId("notice"), server.isDown ? NO_ANSWER : "");
try {
  await connect();
  await new Page().open();
} catch (error) {
  showFailure(error);
}
