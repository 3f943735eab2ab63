// The server holds the rules and the agents, and keeps no games: each question carries its own.

export const RETRY_PAUSE = 1500; // milliseconds
export const NO_ANSWER = "The server does not answer. Check that checkers play is still running.";

/**
 * What is known of the server now. Its `setup` is replaced when it restarts, so read it at each use.
 * `changed()` is called when either field changes.
 */
export const server = { setup: null, isDown: false, changed: () => {} };

export const wait = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves once there is a `server.setup`, and then keeps `server` up to date. */
export async function connect() {
  await check();
  while (!server.setup) await wait(RETRY_PAUSE).then(check);
  (async () => {
    for (;;) await wait(RETRY_PAUSE).then(check);
  })();
}

async function check() {
  const setup = await fetch("/api/setup").then((response) => (response.ok ? response.json() : null)).catch(() => null);
  update({ isDown: !setup, setup: setup && setup.instance !== server.setup?.instance ? setup : server.setup });
}

function update({ isDown, setup = server.setup }) {
  if (isDown === server.isDown && setup === server.setup) return;
  Object.assign(server, { isDown, setup });
  server.changed();
}

/** An error is `unanswered` if the server is down, and `refused` if asking again would not help. */
async function post(path, type, body) {
  let response;
  try {
    response = await fetch(`/api/${path}`, { method: "POST", headers: { "Content-Type": type }, body });
  } catch {
    update({ isDown: true });
    throw Object.assign(new Error(NO_ANSWER), { unanswered: true });
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok || server.isDown) await check(); // it may be another server that answered
  if (response.ok) return answer;
  const error = new Error(answer.error ?? `the server failed with status ${response.status}`);
  throw Object.assign(error, { refused: response.status === 400 });
}

export const upload = (path, bytes) => post(path, "application/octet-stream", bytes);

export function ask(path, { variant, fen, moves, ending }, details = {}) {
  const question = { game: { variant, fen, moves, ending }, ...details };
  return post(path, "application/json", JSON.stringify(question));
}
