// Every game and line that has been on the board, and the dialog that returns to one.

import { server } from "./api.js";
import { byId, closeAfter, element, openDialog, opposite } from "./dom.js";
import { noteTree } from "./notes.js";
import { titleOf } from "./players.js";
import { keptGames } from "./storage.js";

const MOVES_NAMED = 4;

export class GameHistory {
  #dialog = byId("history-dialog");
  #record = null;
  /** The entry of the game on the board, if it has one. */
  #current = null;

  /** `reopen(record)` puts one on the board. */
  constructor(session, reopen) {
    Object.assign(this, { session, reopen });
    byId("history").addEventListener("click", () => this.#open());
  }

  /**
   * Every change is stored, so a game's newest entry is always the game as it last stood. Its older
   * entries remain only while they hold moves that no other entry has.
   */
  keep() {
    const { record, view } = this.session;
    if (record === this.#record) return;
    this.#record = record;
    const { id, loaded, moves, ending, fen } = record;
    if (this.#current && this.#current.record.id !== id) keptGames.put(this.#current); // another tab may have deleted it
    this.#current = null;
    const older = keptGames.newestFirst().filter((entry) => entry.record.id === id);
    if (!loaded && !moves.length && !fen && !older.length) return;
    const isInFile = loaded && !ending && noteTree(loaded).has(moves);
    const line = isInFile ? { ...record, moves: loaded.moves } : record;
    this.#current = {
      key: [id, ...line.moves].join(" "),
      record: line,
      time: Date.now(),
      title: [view.rules.first, opposite(view.rules.first)].map((color) => titleOf(record, color)).join(" \u2013 "),
      score: (isInFile ? loaded.score : view.outcome?.score) ?? "*",
    };
    keptGames.put(this.#current);
    const others = older.filter(({ key }) => key !== this.#current.key);
    for (const entry of others) {
      const isSpare = [this.#current, ...others].some((kept) => kept !== entry && keptGames.entries.has(kept.key) && covers(kept.record, entry.record));
      if (isSpare) keptGames.delete(entry.key);
    }
  }

  async #open() {
    await this.session.settled();
    await keptGames.refresh();
    this.#list();
    openDialog(this.#dialog);
  }

  #list() {
    const entries = keptGames.newestFirst();
    const newest = new Map(entries.toReversed().map((entry) => [entry.record.id, entry]));
    byId("history-list").replaceChildren(...entries.map((entry) => this.#item(entry, entry !== newest.get(entry.record.id))));
    byId("history-empty").hidden = entries.length > 0;
  }

  #item(entry, isEarlierLine) {
    const { key, record, time, title, score } = entry;
    const { variant, moves, loaded } = record;
    const rules = server.setup.variants.find(({ name }) => name === variant)?.title ?? variant;
    const last = `${moves.length > MOVES_NAMED ? "\u2026 " : ""}${moves.slice(-MOVES_NAMED).join(" ")}`;
    const length = moves.length ? `${moves.length} ${moves.length === 1 ? "ply" : "plies"}: ${last}` : record.fen;
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const parts = [
      element("span", {}, isEarlierLine ? `Earlier line of ${title}` : title),
      element("span", {}, score),
      element("span", { className: "aside" }, [rules, loaded?.file?.name, when].filter(Boolean).join(", ")),
      element("span", { className: "aside" }, length ?? "No moves"),
    ];
    const reopen = () => closeAfter(this.#dialog, this.reopen(recordOf(entry)));
    const forget = () => {
      if (!confirm(`Delete ${isEarlierLine ? "this line of " : ""}the game ${title}?`)) return;
      keptGames.delete(key);
      this.#list();
    };
    return element(
      "li",
      {},
      element("button", { className: "quiet game-entry", onclick: reopen }, ...parts),
      key === this.#current?.key
        ? element("span", { className: "on-board" }, "On the board")
        : element("button", { className: "link", onclick: forget, ariaLabel: `Delete ${title}` }, "Delete"),
    );
  }
}

/** Entries from earlier versions have the agents' names in `agents` and `formerPlayers`. */
export function recordOf({ record: { formerPlayers, ...record }, agents }) {
  const named = ([color, player]) => {
    const name = agents?.[color] ?? formerPlayers?.[color];
    return [color, name ? { ...player, name } : player];
  };
  return { ...record, players: Object.fromEntries(Object.entries(record.players).map(named)) };
}

/** Whether `longer` has all the moves of `line`, and does not play on past a resignation or an agreed draw. */
function covers(longer, line) {
  if (line.ending && line.moves.length !== longer.moves.length) return false;
  return line.moves.every((move, ply) => move === longer.moves[ply]);
}
