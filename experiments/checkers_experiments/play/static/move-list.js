// The moves to step through, and a loaded game's tags, comments and variations.

import { byId, element } from "./dom.js";
import { glyph, movesOf, noteTree } from "./notes.js";

export class MoveList {
  #root = byId("moves");
  #buttons = [];
  #record = null;
  #ply = null;

  constructor(session) {
    this.session = session;
  }

  draw() {
    const { record, ply } = this.session;
    if (record === this.#record && ply === this.#ply) return;
    const hadFocus = this.#root.contains(document.activeElement);
    if (record.loaded !== this.#record?.loaded) drawTags(record.loaded);
    if (record !== this.#record) this.#list();
    [this.#record, this.#ply] = [record, ply];
    const current = this.#buttons[ply - 1];
    for (const button of this.#buttons) {
      button.ariaCurrent = button === current ? "step" : null;
      button.tabIndex = button === (current ?? this.#buttons[0]) ? 0 : -1;
    }
    if (hadFocus) current?.focus({ preventScroll: true });
    // Not scrollIntoView, which on a phone would also scroll the board out of sight.
    this.#root.scrollTop = current ? current.offsetTop - this.#root.clientHeight / 2 + 15 : 0;
  }

  #list() {
    const { view, record, isRecordedGame } = this.session;
    const nodes = noteTree(record.loaded).along(record.moves);
    const notesAfter = (ply) => nodes[ply]?.notes ?? [];
    const paragraph = (note, ply = 0) => element("p", { className: note.kind }, ...this.#words(note, record.moves.slice(0, ply)));
    // As in PDN, only White keeps the first column when the other side is to move.
    const skipped = Number(view.rules.first === "white" && view.positions[0].turn === "black");
    const items = notesAfter(0).map((note) => paragraph(note));
    this.#buttons = view.moves.map(({ text }, index) => {
      const [number, second] = [Math.floor((index + skipped) / 2) + 1, (index + skipped) % 2];
      const notes = notesAfter(index + 1);
      const marks = notes.filter(({ kind }) => kind === "annotation").map(glyph);
      const className = second ? "quiet second" : "quiet";
      const onclick = () => this.session.goTo(index + 1);
      const title = marks.map(({ meaning }) => meaning).filter(Boolean).join(". ");
      const button = element("button", { className, onclick, title }, [text, ...marks.map(({ symbol }) => symbol)].join(" "));
      if (items.at(-1)?.tagName !== "BUTTON" || !second) items.push(element("span", { className: "number" }, `${number}.`));
      items.push(button, ...notes.filter(({ kind }) => kind !== "annotation").map((note) => paragraph(note, index + 1)));
      return button;
    });
    const score = isRecordedGame && record.loaded.result ? record.loaded.score : view.outcome?.score;
    if (score) items.push(paragraph({ kind: "score", text: score }));
    if (isRecordedGame && record.loaded.error) items.push(paragraph({ kind: "fault", text: `The record has an error here: ${record.loaded.error}` }));
    if (!items.length) items.push(paragraph({ kind: "empty", text: "No moves yet" }));
    this.#root.replaceChildren(...items);
  }

  /** A note that follows the moves `before`. A click on a variation's move plays up to it. */
  #words(note, before) {
    if (note.kind === "annotation") return [element("span", { title: glyph(note).meaning }, glyph(note).symbol)];
    if (note.kind !== "variation") return [note.text];
    const start = before.slice(0, before.length - note.back);
    const line = [...start, ...movesOf(note)];
    let ply = start.length;
    const words = note.items.map((item) => {
      if (item.kind !== "move") return this.#words(item, line.slice(0, ply));
      const reached = (ply += 1);
      const onclick = (event) => {
        event.preventDefault();
        this.session.showLine(line, reached);
      };
      return [element("a", { href: "", onclick }, item.text)];
    });
    return ["(", ...words.flatMap((parts, at) => (at ? [" ", ...parts] : parts)), ")"];
  }
}

function drawTags(loaded) {
  const tags = byId("tags");
  tags.hidden = !loaded?.tags.length;
  if (tags.hidden) return;
  tags.querySelector("summary").textContent = [loaded.event, loaded.date].filter(Boolean).join(", ") || "Tags";
  const rows = loaded.tags.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  tags.querySelector("dl").replaceChildren(...rows);
}
