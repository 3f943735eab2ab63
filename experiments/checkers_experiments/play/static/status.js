// Who plays, whose turn it is, how the game ended, and which buttons apply.

import { NO_ANSWER, server } from "./api.js";
import { byId, capital, element, opposite, setText } from "./dom.js";
import { agentOf, titleOf } from "./players.js";

export function drawStatus(session, flipped) {
  const near = flipped ? "black" : "white";
  drawPlayer(byId("near-player"), near, session);
  drawPlayer(byId("far-player"), opposite(near), session);

  const { mark, headline, detail, over = false } = statusOf(session);
  byId("status").classList.toggle("over", over);
  byId("status-mark").className = `disc ${mark}`;
  setText(byId("headline"), headline);
  setText(byId("detail"), detail);
  drawNotice(server.isDown ? { text: NO_ANSWER } : session.notice);
  document.title = `${headline} \u00b7 Checkers`;

  const { variant } = session.view.rules;
  const offered = server.setup.variants.find(({ name }) => name === variant);
  const [name, size = ""] = (offered?.title ?? variant).split(" ");
  byId("variant-title").replaceChildren(name, element("span", {}, ` ${size}`));
  setText(byId("help-rules"), offered ? `${offered.title}: ${offered.summary}` : "");
  if (byId("fen").value !== session.position.fen) byId("fen").value = session.position.fen;
  byId("move-text").placeholder = session.routes.length ? `For example, ${session.routes[0].text}` : "";
  drawButtons(session);
}

/** It covers nothing, so on a small screen the page scrolls to it if need be. */
function drawNotice(notice) {
  const isNew = notice && notice.text !== byId("notice").textContent;
  setText(byId("notice"), notice?.text ?? "");
  byId("notice").classList.toggle("news", notice?.kind === "news");
  if (isNew) byId("status").scrollIntoView({ block: "nearest" });
}

function drawPlayer(node, color, session) {
  const { record, position, view } = session;
  const [player, agent, title] = [record.players[color], agentOf(record, color), titleOf(record, color)];
  const count = position.pieces.filter(([, owner]) => owner === color).length;
  const thinking = session.thinking && session.turn === color;
  node.classList.toggle("to-move", position.turn === color && !(session.atEnd && view.outcome));
  node.replaceChildren(
    element("span", { className: `disc ${color}`, role: "img", ariaLabel: capital(color) }),
    element("b", { title: player?.name ?? title }, title),
    element("span", { className: "level" }, agent?.levels[player.level] ?? (player ? "not on this server" : "")),
    element("span", { className: "thinking", hidden: !thinking }, element("i"), element("i"), element("i")),
    element("span", { className: "count" }, `${count} ${count === 1 ? "piece" : "pieces"}`),
  );
}

function statusOf(session) {
  const { view, record, position, ply, plies, people, hand, routes } = session;
  const ending = (winner, headline, detail) => ({ mark: winner ?? "drawn", headline, detail, over: true });
  if (session.atEnd && session.isRecordedGame && record.loaded.result) {
    const winner = record.loaded.result === "draw" ? null : record.loaded.result;
    if (!plies && !view.outcome) {
      const detail = `Recorded result: ${winner ? `${capital(winner)} wins` : "a draw"}.`;
      return { mark: position.turn, headline: `${capital(position.turn)} to move`, detail };
    }
    const why = view.outcome?.winner === winner ? `${capital(view.outcome.reason)}.` : "This is the recorded result.";
    return ending(winner, winner ? `${capital(winner)} wins` : "Draw", why);
  }
  if (session.atEnd && view.outcome) {
    return ending(view.outcome.winner, view.outcome.headline, `${capital(view.outcome.reason)}.`);
  }
  const mover = capital(position.turn);
  const last = ply ? `${capital(opposite(position.turn))} played ${view.moves[ply - 1].text}.` : "";
  const going = (headline, ...details) => ({ mark: position.turn, headline, detail: details.filter(Boolean).join(" ") });
  const headline = people.length === 1 && !session.hindrance ? "Your move" : `${mover} to move`;
  if (hand.length > 1 && routes[0].path.length > hand.length) {
    return going(headline, `Continue the jump from ${session.nameOf(hand.at(-1))}.`);
  }
  if (!session.atEnd) return going(headline, ply ? `After ply ${ply} of ${plies}.` : "The start of the game.");
  if (session.paused && session.agentToMove) return going("Paused", last, `${mover} to move.`);
  if (session.agentToMove) return going(`${mover} is thinking`, last);
  return going(headline, last, position.legal[0]?.captures.length ? "You must capture." : !ply && "Click or drag a piece.");
}

function drawButtons(session) {
  const { record, view, people, paused, agentToMove } = session;
  const inPlay = !view.outcome && people.length > 0 && !record.loaded;
  const enabled = {
    first: session.ply > 0,
    back: session.ply > 0,
    forward: !session.atEnd,
    last: !session.atEnd,
    undo: session.canUndo,
    draw: inPlay && !agentToMove && !session.offered,
    resign: inPlay,
    step: paused && !session.thinking,
  };
  const visible = {
    pause: agentToMove && (paused || !people.length),
    step: agentToMove && !people.length,
    again: view.outcome && !record.loaded,
    restore: record.loaded && !session.isRecordedGame,
  };
  for (const [id, on] of Object.entries(enabled)) byId(id).disabled = !on;
  for (const [id, on] of Object.entries(visible)) byId(id).hidden = !on;
  byId("resign").title = inPlay ? `Resign for ${capital(session.resigner)}` : "Resign";
  setText(byId("pause"), paused ? "Resume" : "Pause");
}
