// Loading a PDN file, choosing among its games, and downloading the game on the board.

import { ask, upload } from "./api.js";
import { byId, element, opposite, setText } from "./dom.js";

export class PdnFiles {
  /** The files that the board's game and the dialog's list came from: {name, bytes, games, more}. */
  #shown = null;
  #listed = null;
  #latest = null;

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
      document.querySelector("dialog[open]")?.close(); // which would hide the game, or the error
      this.#report(this.#load(event.dataTransfer.files[0]));
    });
    byId("download").addEventListener("click", () => this.#report(this.#download()));
    byId("other-games").addEventListener("click", () => this.#list(this.#shown));
    byId("games-filter").addEventListener("input", () => this.#filter());
  }

  draw() {
    byId("other-games").hidden = !this.session.record.loaded || !(this.#shown?.games.length > 1);
  }

  #report(work) {
    work.catch((error) => this.session.say(error.message));
  }

  async #load(file) {
    const limit = this.setup.max_pdn_bytes;
    if (file.size > limit) throw new Error(`the file is larger than the limit of ${limit / 1e6} MB.`);
    this.#latest = file;
    const bytes = await file.arrayBuffer();
    const read = { name: file.name, bytes, ...(await upload("pdn/list", bytes)) };
    if (file !== this.#latest) return; // a smaller one has overtaken it
    return read.games.length === 1 ? this.#open(read, 1) : this.#list(read);
  }

  #list(file) {
    const { name, games, more } = file;
    if (file !== this.#listed) {
      this.#listed = file;
      byId("games").replaceChildren(...games.map((game) => this.#item(file, game)));
      byId("games-filter").value = "";
      setText(byId("games-note"), `${more ? "The first " : ""}${games.length.toLocaleString("en")} games in ${name}`);
    }
    byId("games-dialog").showModal();
  }

  #item(file, game) {
    const players = [game.first, opposite(game.first)].map((color) => game[color] || "?").join(" \u2013 ");
    const about = [game.event, game.date, game.error].filter(Boolean).join(", ");
    const onclick = () => {
      byId("games-dialog").close();
      this.#report(this.#open(file, game.number));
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

  async #open(file, number) {
    const loaded = await upload(`pdn/open/${number}`, file.bytes);
    const { variant, fen, moves, error } = loaded;
    await this.begin({ variant, fen, moves, loaded, players: { black: null, white: null } }, { ply: 0 });
    this.#shown = file;
    this.draw();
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
