// The moves to step through, and a loaded game's tags and comments.

import { byId, element } from "./dom.js";

const GLYPHS = { $1: "!", $2: "?", $3: "!!", $4: "??", $5: "!?", $6: "?!" };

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
    const { view, record, recordedPlies, isRecordedGame } = this.session;
    const notesAfter = (ply) => (ply <= recordedPlies && record.loaded?.notes[ply]) || [];
    const paragraph = ({ kind, text }) => element("p", { className: kind }, text);
    // As in PDN, only White keeps the first column when the other side is to move.
    const skipped = Number(view.rules.first === "white" && view.positions[0].turn === "black");
    const items = notesAfter(0).map(paragraph);
    this.#buttons = view.moves.map(({ text }, index) => {
      const [number, second] = [Math.floor((index + skipped) / 2) + 1, (index + skipped) % 2];
      const notes = notesAfter(index + 1);
      const marks = notes.filter(({ kind }) => kind === "annotation").map((note) => GLYPHS[note.text] ?? note.text);
      const className = second ? "quiet second" : "quiet";
      const onclick = () => this.session.goTo(index + 1);
      const button = element("button", { className, onclick }, [text, ...marks].join(" "));
      if (items.at(-1)?.tagName !== "BUTTON" || !second) items.push(element("span", { className: "number" }, `${number}.`));
      items.push(button, ...notes.filter(({ kind }) => kind !== "annotation").map(paragraph));
      return button;
    });
    const score = isRecordedGame && record.loaded.result ? record.loaded.score : view.outcome?.score;
    if (score) items.push(paragraph({ kind: "score", text: score }));
    if (isRecordedGame && record.loaded.error) items.push(paragraph({ kind: "fault", text: `The rest does not replay: ${record.loaded.error}` }));
    if (!items.length) items.push(paragraph({ kind: "empty", text: "No moves yet" }));
    this.#root.replaceChildren(...items);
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
