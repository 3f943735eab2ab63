// One tab's game: its record, the position in view, the move in hand and the agents' turns.
// It knows no rules. It only follows the legal routes that the server lists for each position.

import { ask, server, wait } from "./api.js";
import { capital, opposite } from "./dom.js";
import { agentOf, COLORS, namedPlayers } from "./players.js";

const REPLY_PAUSE = 350; // milliseconds, in which the move before can be seen
const WATCHING_PAUSE = 700;

export class Session {
  /** {id, day, variant, fen, moves, ending, players, loaded}. It is replaced, and never changed. */
  record = null;
  /** The server's account of the record: {rules, positions, moves, outcome}. */
  view = null;
  ply = 0;
  /** The squares of the move in hand: the chosen piece's, then each that it has landed on. */
  hand = [];
  /** Two agents wait for the person who watches. */
  onHold = false;
  notice = null;
  /** Two agents also wait for this before each move. */
  readyToMoveOn = async () => {};

  #failedIn = null;
  #changed;
  #queue = Promise.resolve();
  #thinkingAbout = null;
  #sending = false;
  #offeredIn = null;
  #games = 0;
  /** For each agent, the end of the last search that this tab has asked of it. */
  #searches = new Map();

  /** `changed(slide)` is called after each change, with the {path, captures} to animate if any. */
  constructor(changed) {
    this.#changed = changed;
  }

  get position() { return this.view.positions[this.ply]; }
  get plies() { return this.view.moves.length; }
  get atEnd() { return this.ply === this.plies; }
  get turn() { return this.view.positions.at(-1).turn; }
  get people() { return COLORS.filter((color) => !this.playerOf(color)); }
  get paused() { return this.onHold || server.isDown || this.#failedIn === this.record; }
  get thinking() { return this.#thinkingAbout === this.record; }
  /** An agent hears one offer in a position, since it would only give the same answer again. */
  get offered() { return this.#offeredIn === this.record; }
  get agentToMove() { return this.view.outcome ? null : this.playerOf(this.turn); }

  /** The agent that moves for `color`, as a question names it, or null if a person does. */
  playerOf(color) {
    const { agent, level } = this.record.players[color] ?? {};
    return agentOf(this.record, color) ? { agent, level } : null;
  }

  /** The game up to the position in view. */
  get shown() {
    return { ...this.record, moves: this.record.moves.slice(0, this.ply), ending: null };
  }

  /** How many of the moves are those of the loaded game. */
  get recordedPlies() {
    const { moves, loaded } = this.record;
    const parting = moves.findIndex((move, ply) => move !== loaded?.moves[ply]);
    return parting < 0 ? moves.length : parting;
  }

  get isRecordedGame() {
    const { loaded, ending } = this.record;
    return !ending && this.recordedPlies === this.plies && this.plies === loaded?.moves.length;
  }

  /** Why nobody may move a piece now, or null. */
  get hindrance() {
    if (this.atEnd && this.view.outcome) return "The game is over.";
    if (!this.people.length) return "Two agents are playing this game.";
    if (!this.atEnd && this.people.length < 2) return "Go to the last move to continue the game.";
    return this.playerOf(this.position.turn) ? "It is not your turn." : null;
  }

  /** The legal moves that begin as the one in hand does. */
  get routes() {
    return this.hindrance ? [] : this.#routesFrom(this.hand);
  }

  get canUndo() {
    return this.hand.length > 1 || (this.atEnd && Boolean(this.record.ending)) || this.#undoTarget() >= 0;
  }

  /** Rejects, and changes nothing, if the server refuses the record. */
  start(record, { ply, onHold = false } = {}) {
    return this.#inTurn(async () => {
      const view = await ask("game", record);
      this.#games += 1;
      this.onHold = onHold && Object.values(record.players).every(Boolean);
      this.#adopt({ ...record, players: namedPlayers(record) }, view, ply);
      this.#announceAbsentAgents();
    });
  }

  /** Resolves when every change that has been asked for is made or refused. */
  settled() {
    return this.#queue;
  }

  /** What an earlier server said or failed to do no longer holds. */
  serverChanged() {
    this.notice = this.#failedIn = this.#offeredIn = null;
    if (this.hindrance) this.hand = [];
    this.#announceAbsentAgents();
    this.letAgentMove();
    this.#changed();
  }

  say(text, kind = "warning") {
    this.notice = { text: capital(text), kind };
    this.#changed();
  }

  /** A server that is down is shown for as long as it is down, and needs no notice. */
  report(error) {
    if (error.unanswered) this.dismissNotice();
    else this.say(error.message);
  }

  dismissNotice() {
    this.notice = null;
    this.#changed();
  }

  goTo(ply) {
    if (ply < 0 || ply > this.plies || ply === this.ply) return;
    const stepped = ply === this.ply + 1 && this.hand.length < 2;
    Object.assign(this, { ply, hand: [], notice: null });
    this.#changed(stepped ? this.view.moves[ply - 1] : undefined);
  }

  canLift(square) {
    if (this.hindrance || this.#sending) return false;
    if (this.hand.length > 1) return square === this.hand.at(-1);
    return this.position.pieces.some(([at, color]) => at === square && color === this.position.turn);
  }

  lift(square) {
    if (this.hand.length < 2) Object.assign(this, { hand: [square], notice: null });
    this.#changed();
  }

  putBack() {
    if (this.#sending) return;
    Object.assign(this, { hand: [], notice: null });
    this.#changed();
  }

  /** A click on a cell, or a piece dropped there. */
  choose({ square, name }, { dropped = false } = {}) {
    if (this.#sending) return;
    const occupied = this.position.pieces.some(([at]) => at === square);
    if (this.hindrance) return occupied ? this.say(this.hindrance) : undefined;
    if (this.canLift(square) && !dropped) {
      const again = this.hand.length === 1 && this.hand[0] === square;
      return again ? this.putBack() : this.lift(square);
    }
    if (!this.hand.length) return occupied ? this.play(`${name}-${name}`) : undefined;
    if (!square) return this.say("Not allowed: pieces stay on the dark squares.");
    const path = [...this.hand, square];
    const [route] = this.#routesFrom(path);
    // Either it is refused with a reason, or it is the short form of a longer capture.
    if (!route) return this.play([...this.hand.map((at) => this.nameOf(at)), name].join("-"));
    Object.assign(this, { hand: path, notice: null });
    const hop = { path: path.slice(-2), captures: route.captures.slice(path.length - 2, path.length - 1) };
    this.#changed(dropped ? undefined : hop);
    if (route.path.length === path.length) this.play(route.text);
  }

  /**
   * Plays a person's move from the position in view. The server reads `text`, which may continue the
   * move in hand. A `typed` move waits for those typed before it, and a refusal repeats it.
   */
  play(text, { typed = false } = {}) {
    const [game, chosenIn] = [this.#games, this.position];
    return this.#inTurn(async () => {
      if (game !== this.#games || (!typed && chosenIn !== this.position)) return;
      if (this.hindrance) return this.say(this.hindrance);
      const { record, view, ply, shown, hand } = this;
      this.#sending = true;
      try {
        const played = await ask("play", shown, { text, hand });
        const slide = this.#restOf(played.moves[ply]);
        const isNextMove = played.positions[ply + 1].fen === view.positions[ply + 1]?.fen;
        if (isNextMove) return this.#adopt(record, view, ply + 1, slide);
        this.#adopt({ ...record, ending: null }, played, ply + 1, slide);
        if (ply < view.moves.length && !record.loaded) this.say("The moves that you replaced are kept under Games.", "news");
      } catch (error) {
        this.#sending = false;
        if (!error.refused || this.routes[0]?.path.length === this.hand.length) this.hand = [];
        if (error.refused) this.say(`${typed ? `Cannot play ${text}` : "Not allowed"}: ${error.message}.`);
        else this.report(error);
      }
    });
  }

  /** Goes back from the position in view. Only at the end of the game does it remove anything. */
  undo() {
    if (this.hand.length > 1 && !this.#sending) return this.putBack();
    return this.#change(() => {
      if (!this.atEnd) return this.goTo(this.#undoTarget());
      if (this.record.ending) return { ending: null };
      if (this.#undoTarget() < 0) return null;
      if (!this.people.length) this.onHold = true;
      return { moves: this.record.moves.slice(0, this.#undoTarget()) };
    });
  }

  /** Between two people, the one whom the page shows to be on the move. */
  get resigner() {
    return this.people.length === 1 ? this.people[0] : this.position.turn;
  }

  resign() {
    const color = this.resigner;
    return this.#change(() => (this.view.outcome ? null : { ending: `${color}_resigns` }));
  }

  async offerDraw() {
    const [before, color] = [this.record, opposite(this.turn)];
    const player = this.playerOf(color);
    if (!player) return this.#change(() => (this.view.outcome ? null : { ending: "draw_agreed" }));
    this.#offeredIn = before;
    this.say(`${color} is considering your offer.`, "news");
    try {
      const { accepted, reason } = await ask("draw", before, { player, color });
      if (accepted) await this.#revise(before, { ending: "draw_agreed" });
      const stands = accepted ? this.record.ending === "draw_agreed" : before === this.record;
      if (stands) this.say(`${color} ${accepted ? "accepts" : "declines"} the draw: ${reason}.`, "news");
    } catch (error) {
      if (before !== this.record || !this.playerOf(color)) return;
      this.#offeredIn = null;
      this.report(error);
    }
  }

  restoreRecordedGame() {
    return this.showLine(this.record.loaded.moves, this.recordedPlies);
  }

  showLine(moves, ply) {
    return this.start({ ...this.record, moves, ending: null }, { ply }).catch((error) => this.report(error));
  }

  setPaused(paused) {
    Object.assign(this, { onHold: paused, notice: null });
    this.#failedIn = null;
    if (!paused) this.letAgentMove();
    this.#changed();
  }

  /** With `once`, it moves although the game is paused. */
  async letAgentMove({ once = false } = {}) {
    const [before, player] = [this.record, this.agentToMove];
    if (!player || this.thinking || (this.paused && !once)) return;
    this.#thinkingAbout = before;
    this.#changed();
    try {
      const pause = once ? 0 : this.people.length ? REPLY_PAUSE : WATCHING_PAUSE;
      const ready = once || this.people.length ? Promise.resolve() : this.readyToMoveOn();
      const [reply] = await Promise.all([this.#search(before, player), ready.then(() => wait(pause))]);
      if (!reply || (this.paused && !once)) return;
      if (reply.ending) await this.#revise(before, reply, { keepPly: true });
      else await this.#revise(before, { moves: [...before.moves, reply.move] }, { slide: true, keepPly: true });
    } catch (error) {
      if (before !== this.record || !this.agentToMove || error.unanswered) return;
      this.#failedIn = before;
      this.say(error.message);
    } finally {
      if (this.#thinkingAbout === before) this.#thinkingAbout = null;
      if (before === this.record) this.#changed();
    }
  }

  nameOf(square) {
    return this.view.rules.cells.find((cell) => cell.square === square).name;
  }

  /**
   * The agent's reply, or null if the game has moved on. An abandoned search runs to its end, and a
   * pile of them would take all the connections that a browser allows, so each waits here instead.
   */
  #search(record, player) {
    const agent = JSON.stringify([player.agent, player.level]);
    const search = async () => (record === this.record ? await ask("move", record, { player }) : null);
    const found = (this.#searches.get(agent) ?? Promise.resolve()).then(search);
    this.#searches.set(agent, found.catch(() => {}));
    return found;
  }

  #announceAbsentAgents() {
    const absent = this.people.filter((color) => this.record.players[color]);
    const names = [...new Set(absent.map((color) => this.record.players[color].name))].join(" or ");
    if (absent.length) this.say(`You play ${absent.map(capital).join(" and ")}, because this server does not offer ${names}.`, "news");
  }

  #routesFrom(path) {
    return this.position.legal.filter((move) => path.every((at, hop) => move.path[hop] === at));
  }

  /** The last position before the one in view in which a person was to move, or any when two agents play. */
  #undoTarget() {
    const mine = ({ turn }) => !this.people.length || this.people.includes(turn);
    return this.view.positions.slice(0, this.ply).findLastIndex(mine);
  }

  /**
   * A person's change, which goes through even if a move slips in before it, but not into another
   * game. `decide` gives it when its turn has come, or nothing if there is none to make.
   */
  #change(decide) {
    const game = this.#games;
    const change = async () => {
      const changes = game === this.#games && decide();
      if (!changes) return;
      const record = { ...this.record, ...changes };
      this.#adopt(record, await ask("game", record));
    };
    return this.#inTurn(change).catch((error) => this.report(error));
  }

  /** A change that is dropped if the game is no longer `before`. */
  #revise(before, changes, { slide = false, keepPly = false } = {}) {
    return this.#inTurn(async () => {
      if (before !== this.record) return;
      const record = { ...before, ...changes };
      const view = await ask("game", record);
      if (keepPly && !this.atEnd) return this.#adopt(record, view, this.ply);
      this.#adopt(record, view, undefined, slide ? this.#restOf(view.moves.at(-1)) : undefined);
    });
  }

  /** The part of a move that has not been played on the board by hand. */
  #restOf({ path, captures }) {
    const done = this.hand.every((at, hop) => path[hop] === at) ? Math.max(this.hand.length - 1, 0) : 0;
    return { path: path.slice(done), captures: captures.slice(done) };
  }

  #adopt(record, view, ply = Infinity, slide = undefined) {
    this.record = { ...record, moves: view.moves.map((move) => move.text) };
    Object.assign(this, { view, ply: Math.min(ply, view.moves.length), hand: [], notice: null });
    this.#sending = false;
    this.#changed(slide);
    this.letAgentMove();
  }

  #inTurn(job) {
    const done = this.#queue.then(job);
    this.#queue = done.catch(() => {});
    return done;
  }
}
