// Loading a PDN file, choosing among its games, and downloading the game on the board.

import { ask, server, upload } from "./api.js";
import { byId, closeAfter, element, openDialog, opposite, setText } from "./dom.js";
import { keptFiles } from "./storage.js";

const FILES_KEPT = 20;

export class PdnFiles {
  /** The file that the dialog lists: {key, name, bytes, games, more}. */
  #listed = null;
  #latest = null;
  #dialog = byId("games-dialog");

  constructor(session, begin) {
    Object.assign(this, { session, begin });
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
    byId("other-games").hidden = !(this.#shown?.games.length > 1);
  }

  get #shown() {
    return keptFiles.entries.get(this.session.record.loaded?.file.key);
  }

  #report(work) {
    work.catch((error) => this.session.report(error));
  }

  async #load(file) {
    const limit = server.setup.max_pdn_bytes;
    if (file.size > limit) throw new Error(`the file is larger than the limit of ${limit / 1e6} MB.`);
    this.#latest = file;
    const bytes = await file.arrayBuffer();
    const read = { key: await digestOf(bytes), name: file.name, bytes, ...(await upload("pdn/list", bytes)) };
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
    openDialog(this.#dialog);
  }

  #item(file, game) {
    const players = [game.first, opposite(game.first)].map((color) => game[color] || "?").join(" \u2013 ");
    const about = [game.event, game.date, game.error].filter(Boolean).join(", ");
    const onclick = () => closeAfter(this.#dialog, this.#open(file, game.number));
    const parts = [
      element("span", {}, `${game.number}. ${players}`),
      element("span", {}, game.score),
      element("span", { className: "aside" }, about),
    ];
    return element("li", {}, element("button", { className: "quiet game-entry", onclick }, ...parts));
  }

  #filter() {
    const wanted = plain(byId("games-filter").value).split(/[\s,]+/);
    for (const item of byId("games").children) {
      const text = plain([...item.querySelectorAll("span")].map((part) => part.textContent).join(" "));
      item.hidden = !wanted.every((word) => text.includes(word));
    }
  }

  async #open(file, number) {
    const { key, name, bytes } = file;
    const loaded = { ...(await upload(`pdn/open/${number}`, bytes)), file: { key, name } };
    const { variant, fen, moves, error } = loaded;
    keptFiles.put({ ...file, time: Date.now() });
    for (const old of keptFiles.newestFirst().slice(FILES_KEPT)) keptFiles.delete(old.key);
    const players = { black: null, white: null };
    await this.begin({ id: `${key}/${number}`, variant, fen, moves, loaded, players }, { ply: 0 });
    if (error) this.session.say(`The game was loaded up to its first error: ${error}`);
  }

  async #download() {
    const { record } = this.session;
    const agents = Object.entries(record.players).filter(([, player]) => player);
    const players = Object.fromEntries(agents.map(([color, { name }]) => [color, name.toWellFormed()]));
    const { text } = await ask("pdn/write", record, { players, day: record.day, source: record.loaded?.source });
    const href = URL.createObjectURL(new Blob([text], { type: "application/x-pdn" }));
    element("a", { href, download: "game.pdn" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

/** In lower case and without accents, so that a name can be typed on any keyboard. */
const plain = (text) => text.normalize("NFD").replace(/\p{Mark}/gu, "").toLowerCase();

async function digestOf(bytes) {
  return btoa(String.fromCharCode(...new Uint8Array(await crypto.subtle.digest("SHA-256", bytes))));
}
