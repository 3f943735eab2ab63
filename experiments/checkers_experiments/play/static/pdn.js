// Loading a PDN file, choosing among its games, and downloading the game on the board.

import { ask, upload } from "./api.js";
import { byId, element, opposite, setText } from "./dom.js";

export class PdnFiles {
  #bytes = null;
  #games = [];

  constructor(setup, session, begin) {
    Object.assign(this, { setup, session, begin });
    byId("load").addEventListener("click", () => byId("file").click());
    byId("file").addEventListener("change", ({ target }) => {
      if (target.files.length) this.#report(this.#load(target.files[0]));
      target.value = "";
    });
    document.addEventListener("dragover", (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    });
    document.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#report(this.#load(event.dataTransfer.files[0]));
    });
    byId("download").addEventListener("click", () => this.#report(this.#download()));
    byId("other-games").addEventListener("click", () => byId("games-dialog").showModal());
    byId("games-filter").addEventListener("input", () => this.#filter());
  }

  draw() {
    byId("other-games").hidden = !this.session.record.loaded || this.#games.length < 2;
  }

  #report(work) {
    work.catch((error) => this.session.say(error.message));
  }

  async #load(file) {
    const limit = this.setup.max_pdn_bytes;
    if (file.size > limit) throw new Error(`the file is larger than the limit of ${limit / 1e6} MB.`);
    const bytes = await file.arrayBuffer();
    const { games, more } = await upload("pdn/list", bytes);
    [this.#bytes, this.#games] = [bytes, games];
    if (games.length === 1) return this.#open(1);
    byId("games").replaceChildren(...games.map((game) => this.#item(game)));
    byId("games-filter").value = "";
    setText(byId("games-note"), `${more ? "The first " : ""}${games.length.toLocaleString("en")} games in ${file.name}`);
    byId("games-dialog").showModal();
  }

  #item(game) {
    const players = [game.first, opposite(game.first)].map((color) => game[color] || "?").join(" \u2013 ");
    const about = [game.event, game.date, game.error].filter(Boolean).join(", ");
    const onclick = () => {
      byId("games-dialog").close();
      this.#report(this.#open(game.number));
    };
    const parts = [
      element("span", {}, `${game.number}. ${players}`),
      element("span", {}, game.score),
      element("span", { className: "aside" }, about),
    ];
    return element("li", {}, element("button", { className: "quiet", onclick }, ...parts));
  }

  #filter() {
    const wanted = byId("games-filter").value.trim().toLowerCase();
    for (const item of byId("games").children) item.hidden = !item.textContent.toLowerCase().includes(wanted);
  }

  async #open(number) {
    const loaded = await upload(`pdn/open/${number}`, this.#bytes);
    const { variant, fen, moves, error } = loaded;
    await this.begin({ variant, fen, moves, loaded, players: { black: null, white: null } }, { ply: 0 });
    if (error) this.session.say(`Loaded as far as it replays: ${error}`);
  }

  async #download() {
    const { record } = this.session;
    const { text } = await ask("pdn/write", record, { players: record.players, source: record.loaded?.source });
    const href = URL.createObjectURL(new Blob([text], { type: "application/x-pdn" }));
    element("a", { href, download: "game.pdn" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
