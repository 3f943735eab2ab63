// The analysis view. Every value that it shows is for White, and for the position on the board.

import { server } from "./api.js";
import { drawArrows, drawCurve } from "./charts.js";
import { byId, capital, element, fillSelect, opposite, setText } from "./dom.js";
import { Latest } from "./latest.js";

const LINE_PLIES = 10;
const RESULTS = { win: 1, draw: 0, loss: -1 };

export class AnalysisView {
  isOpen = false;

  #offeredFor = null;
  /** What was last chosen, which holds wherever it fits the rules. */
  #preferred = { network: null, level: 1 };
  #questions;
  #listed = new Map();

  constructor(session, board) {
    Object.assign(this, { session, board });
    const redraw = () => this.draw(this.flipped);
    const latest = (path) => [path, new Latest(path, redraw)];
    this.#questions = Object.fromEntries(["search", "curve", "tablebase"].map(latest));
    byId("network").addEventListener("change", ({ target }) => {
      this.#preferred.network = target.value;
      this.#offerLevels();
    });
    byId("analysis-level").addEventListener("change", ({ target }) => (this.#preferred.level = target.value));
    byId("analysis").addEventListener("change", redraw);
    byId("curve").addEventListener("click", ({ clientX, currentTarget }) => {
      const box = currentTarget.getBoundingClientRect();
      session.goTo(Math.round(((clientX - box.left) / box.width) * session.plies));
    });
  }

  toggle() {
    this.isOpen = !this.isOpen;
  }

  /** What a reload keeps. */
  get choices() {
    const [policy, visits] = [byId("show-policy").checked, byId("show-visits").checked];
    return { isOpen: this.isOpen, ...this.#preferred, policy, visits };
  }

  set choices({ isOpen = false, network = null, level = 1, policy = true, visits = true } = {}) {
    [this.isOpen, this.#preferred] = [isOpen, { network, level }];
    [byId("show-policy").checked, byId("show-visits").checked] = [policy, visits];
  }

  /** Resolves once the search of the position on the board has ended. */
  finished() {
    return this.isOpen ? this.#questions.search.finished() : Promise.resolve();
  }

  draw(flipped) {
    this.flipped = flipped;
    byId("analysis").hidden = byId("value-bar").hidden = !this.isOpen;
    byId("table").classList.toggle("analysing", this.isOpen);
    byId("analyse").ariaPressed = this.isOpen;
    if (!this.isOpen) return drawArrows(this.board, {});

    const { session } = this;
    const { shown, position, ply, record, view } = session;
    const network = this.#chosenNetwork();
    const level = Number(byId("analysis-level").value);
    const ended = session.atEnd && !record.ending ? view.outcome : null;
    const search = network && !ended ? this.#questions.search.get(shown, { network, level }) : {};
    const curve = network ? this.#questions.curve.get(record, { network }) : {};
    const tables = ended ? {} : this.#questions.tablebase.get(shown);

    const error = [search, curve, tables].find((reply) => reply.error)?.error;
    const noNetwork = "There is no network for these rules. Train one, and name its run folder when you start checkers play.";
    setText(byId("analysis-note"), error ? capital(error.message) : network ? "" : noNetwork);
    byId("analysis").ariaBusy = [search, curve, tables].some((reply) => reply.pending);
    byId("network-view").hidden = !network;
    byId("value-bar").classList.toggle("flipped", flipped);
    drawCurve(byId("curve"), curve.answer?.values ?? this.#sharedValues(network), session.plies, ply);
    this.#drawSearch(search.answer, position.turn);
    this.#drawTableMoves(tables.answer?.verdict, position.turn);
    byId("verdict").classList.toggle("known", Boolean(tables.answer?.verdict));
    setText(byId("verdict"), ended ? "The game is over." : this.#verdictText(tables));
    const opinion = search.pending ? null : valueOf(search.answer, tables.answer?.verdict, ended, position.turn);
    drawValue(opinion, search.pending);
    for (const button of byId("analysis").querySelectorAll(".link")) button.disabled = Boolean(session.hindrance);
    drawArrows(this.board, session.hand.length > 1 ? {} : arrowsOf(search.answer, tables.answer?.verdict));
  }

  /** The last curve, as far as its game is the one on the board. */
  #sharedValues(network) {
    const { previous } = this.#questions.curve;
    const { variant, fen, moves } = this.session.record;
    if (previous?.details.network !== network || previous.game.variant !== variant || previous.game.fen !== fen) return [];
    const parting = moves.findIndex((move, ply) => move !== previous.game.moves[ply]);
    return previous.answer.values.slice(0, 1 + (parting < 0 ? moves.length : parting));
  }

  #chosenNetwork() {
    const { variant } = this.session.view.rules;
    const wanted = `${server.setup.instance} ${variant}`;
    if (wanted !== this.#offeredFor) {
      const fitting = server.setup.agents.filter((agent) => agent.analysis_levels && agent.variants?.includes(variant));
      fillSelect(byId("network"), fitting.map(({ id, title }) => [id, title]), this.#preferred.network);
      this.#offeredFor = wanted;
      this.#offerLevels();
    }
    return byId("network").value;
  }

  #offerLevels() {
    const agent = server.setup.agents.find(({ id }) => id === byId("network").value);
    byId("network").title = agent?.name ?? "";
    fillSelect(byId("analysis-level"), [...(agent?.analysis_levels ?? []).entries()], this.#preferred.level);
  }

  /** Whether `content` differs from what `part` shows. Redrawing would take the focus from it. */
  #isNew(part, content) {
    const known = this.#listed.has(part) && this.#listed.get(part) === content;
    this.#listed.set(part, content);
    return !known;
  }

  #moveButton({ text }) {
    return element("button", { className: "link", onclick: () => this.session.play(text) }, text);
  }

  #drawSearch(found, turn) {
    if (!this.#isNew("search", found)) return;
    const rows = (found?.moves ?? []).map((move) => {
      const verdict = move.proven ? resultText(move.proven, turn) : move.value === null ? "" : signed(forWhite(move.value, turn));
      const meters = hasPolicy(found)
        ? [meter("policy", move.policy, `${Math.round(100 * move.policy)}%`), meter("visits", visitShare(found, move), String(move.visits))]
        : [];
      const cells = [this.#moveButton(move), ...meters, verdict];
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    });
    byId("candidates").hidden = !found;
    for (const heading of byId("candidates").querySelectorAll(".mcts")) heading.hidden = !hasPolicy(found);
    byId("candidates").tBodies[0].replaceChildren(...rows);
    const line = (found?.line ?? []).slice(0, LINE_PLIES).flatMap((move) => [" ", element("span", {}, move)]);
    byId("line").replaceChildren(...(line.length ? ["Best line:", ...line] : []));
  }

  #verdictText({ answer, error }) {
    const { record, position } = this.session;
    const { previous } = this.#questions.tablebase;
    const reach = previous?.game.variant === record.variant ? previous.answer.reach : Infinity;
    if (answer?.verdict) return verdictText(answer.verdict, position.turn);
    if (!reach) return "There are no tables for these rules.";
    if (answer || position.pieces.length > reach) return `They cover up to ${reach} pieces.`;
    return error ? "The lookup failed." : "Looking up this position. The first lookup builds the tables.";
  }

  #drawTableMoves(verdict, turn) {
    if (!this.#isNew("tables", verdict)) return;
    const item = (move) => {
      const result = resultText(move.result, turn) + lengthText(move.plies);
      return element("li", {}, this.#moveButton(move), element("span", {}, result));
    };
    byId("table-moves").replaceChildren(...(verdict?.moves ?? []).map(item));
  }
}

const hasPolicy = (found) => found?.simulations !== undefined;
const forWhite = (value, turn) => (turn === "white" ? value : -value);
const lengthText = (plies) => (plies === null ? "" : ` in ${plies} ${plies === 1 ? "ply" : "plies"}`);

/** `result` is for the side whose turn it is. */
function resultText(result, turn) {
  return result === "draw" ? "Draw" : `${capital(result === "win" ? turn : opposite(turn))} wins`;
}

function signed(value) {
  const digits = Math.abs(value).toFixed(2);
  return Number(digits) ? `${value > 0 ? "+" : "\u2212"}${digits}` : digits;
}

function visitShare(found, move) {
  return move.visits / Math.max(1, found.moves.reduce((sum, { visits }) => sum + visits, 0));
}

function meter(kind, share, text) {
  const node = element("div", { className: `meter ${kind}` }, text);
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

function verdictText(verdict, turn) {
  if (verdict.result === "draw") return "A draw with best play";
  return `${resultText(verdict.result, turn)}${lengthText(verdict.plies)}${verdict.may_be_late ? ", unless a draw by rule comes first" : ""}`;
}

/** {value, note}, or null if nothing has an opinion. */
function valueOf(found, verdict, ended, turn) {
  if (ended) return { value: { white: 1, black: -1 }[ended.winner] ?? 0, note: ended.headline };
  if (found) {
    const note = hasPolicy(found) ? `For White. Before search: ${signed(forWhite(found.network_value, turn))}` : "For White";
    return { value: forWhite(found.value, turn), note };
  }
  return verdict ? { value: forWhite(RESULTS[verdict.result], turn), note: "For White, from the tables" } : null;
}

function drawValue(opinion, searching) {
  const bar = byId("value-bar");
  setText(byId("value"), opinion ? signed(opinion.value) : "");
  setText(byId("value-note"), opinion?.note ?? (searching ? "Searching\u2026" : ""));
  bar.classList.toggle("unknown", !opinion);
  bar.ariaValueNow = opinion?.value.toFixed(2) ?? null;
  if (opinion) bar.firstElementChild.style.height = `${50 + 50 * opinion.value}%`;
}

function arrowsOf(found, verdict) {
  const shares = (id, share) => (hasPolicy(found) && byId(id).checked ? found.moves : []).map((move) => ({ ...move, share: share(move) }));
  const best = (answer) => (answer?.moves ?? []).slice(0, 1).map(({ path }) => ({ path, share: 0.7 }));
  return {
    policy: shares("show-policy", (move) => move.policy),
    visits: hasPolicy(found) ? shares("show-visits", (move) => visitShare(found, move)) : best(found),
    exact: best(verdict),
  };
}
