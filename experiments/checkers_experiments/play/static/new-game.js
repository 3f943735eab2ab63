// The dialog that chooses the rules, the players and the start.

import { server } from "./api.js";
import { byId, closeAfter, fillSelect, openDialog, setText } from "./dom.js";
import { agentsFor, COLORS } from "./players.js";

const PERSON = "";

export class NewGameDialog {
  #dialog = byId("new-dialog");

  /** `begin({variant, fen, players})` rejects if the server refuses that game. */
  constructor(session, begin) {
    this.session = session;
    byId("new-variant").addEventListener("change", () => this.offerAgents());
    for (const color of COLORS) {
      byId(`${color}-agent`).addEventListener("change", () => this.#offerLevels(color));
    }
    byId("swap").addEventListener("click", () => {
      const { black, white } = this.#players();
      this.#seat({ black: white, white: black });
    });
    byId("use-position").addEventListener("click", () => {
      byId("new-variant").value = session.view.rules.variant;
      byId("new-fen").value = session.position.fen;
      this.offerAgents();
    });
    byId("new-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const [variant, fen] = [byId("new-variant").value, byId("new-fen").value.trim() || null];
      closeAfter(this.#dialog, begin({ variant, fen, players: this.#players() }));
    });
  }

  open() {
    const { record, view } = this.session;
    const variants = new Map(server.setup.variants.map(({ name, title }) => [name, title]));
    if (!variants.has(view.rules.variant)) variants.set(view.rules.variant, view.rules.variant);
    fillSelect(byId("new-variant"), [...variants], view.rules.variant);
    this.#seat(record.loaded ? server.setup.start.players : record.players);
    byId("new-fen").value = "";
    openDialog(this.#dialog);
  }

  offerAgents() {
    this.#seat(this.#players());
  }

  /** An agent that does not play the chosen rules gives its seat to the first that does. */
  #seat(players) {
    const variant = byId("new-variant").value;
    const agents = agentsFor(variant);
    setText(byId("new-summary"), server.setup.variants.find(({ name }) => name === variant)?.summary ?? "");
    for (const color of COLORS) {
      const player = players[color];
      const kept = agents.find(({ id }) => id === player?.agent);
      const options = [[PERSON, "You"], ...agents.map(({ id, title }) => [id, title])];
      fillSelect(byId(`${color}-agent`), options, player ? (kept ?? agents[0]).id : PERSON);
      this.#offerLevels(color, kept && player.level);
    }
  }

  #offerLevels(color, level) {
    const agent = server.setup.agents.find(({ id }) => id === byId(`${color}-agent`).value);
    const levels = (agent?.levels ?? []).map((label, index) => [index, `Level ${index + 1}: ${label}`]);
    fillSelect(byId(`${color}-level`), levels, level ?? agent?.usual_level);
    byId(`${color}-level`).hidden = levels.length < 2;
  }

  #players() {
    const player = (color) => {
      const agent = byId(`${color}-agent`).value;
      return agent === PERSON ? null : { agent, level: Number(byId(`${color}-level`).value) };
    };
    return { black: player("black"), white: player("white") };
  }
}
