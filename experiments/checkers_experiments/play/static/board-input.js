// Clicks, drags and keys on the board.

const DRAG_START = 5; // pixels
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listenToBoard(board, session) {
  const { grid } = board;
  const cellOf = ({ target }) => board.cells.find((cell) => cell.node.contains(target));
  let drag = null;
  let pressWasLift = false;

  function markUnder(under) {
    for (const cell of board.cells) cell.node.classList.toggle("under", cell === under);
  }

  function endDrag() {
    const ended = drag;
    drag = null;
    ended.piece.classList.remove("lifted");
    ended.piece.style.translate = "";
    markUnder(null);
    return ended;
  }

  grid.addEventListener("pointerdown", (event) => {
    const cell = cellOf(event);
    if (drag || event.button !== 0 || !cell) return;
    pressWasLift = session.canLift(cell.square);
    if (!pressWasLift) return;
    const wasChosen = session.hand.length === 1 && session.hand[0] === cell.square;
    session.lift(cell.square);
    const [piece, pointer] = [board.pieceOn(cell.square), event.pointerId];
    drag = { cell, piece, pointer, wasChosen, x: event.clientX, y: event.clientY, moved: false };
    cell.node.setPointerCapture(pointer);
  });

  grid.addEventListener("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
    if (drag?.pointer !== pointerId) return;
    drag.moved ||= Math.hypot(x - drag.x, y - drag.y) > DRAG_START;
    if (!drag.moved) return;
    const home = drag.cell.node.getBoundingClientRect();
    drag.piece.classList.add("lifted");
    drag.piece.style.translate = `${x - home.x - home.width / 2}px ${y - home.y - home.height / 2}px`;
    markUnder(board.cellAt(x, y));
  });

  grid.addEventListener("pointerup", (event) => {
    if (drag?.pointer !== event.pointerId) return;
    const { cell, moved, wasChosen } = endDrag();
    const landing = board.cellAt(event.clientX, event.clientY);
    if (!moved && wasChosen) session.putBack();
    else if (landing && landing !== cell) session.choose(landing, { dropped: true });
  });

  grid.addEventListener("lostpointercapture", () => drag && endDrag());

  // A screen reader's click has no press before it, and a `detail` of 0.
  grid.addEventListener("click", (event) => {
    const cell = cellOf(event);
    if (cell && !(pressWasLift && event.detail)) session.choose(cell);
  });

  grid.addEventListener("focusin", (event) => board.setTabStop(cellOf(event)));

  // Only the keyboard takes the focus there, so that after a click the arrows still step.
  grid.addEventListener("mousedown", (event) => {
    event.preventDefault();
    document.activeElement?.blur();
  });

  grid.addEventListener("keydown", (event) => {
    const cell = cellOf(event);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in DIRECTIONS) {
      const [right, down] = DIRECTIONS[event.key];
      const next = board.cells.find((other) => other.column === cell.column + right && other.row === cell.row + down);
      next?.node.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      session.choose(cell);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  });
}
