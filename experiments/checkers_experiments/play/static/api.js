// The server holds the rules and the agents, and keeps no games: each question carries its own.

async function call(path, options) {
  let response;
  try {
    response = await fetch(`/api/${path}`, options);
  } catch {
    throw new Error("the server does not answer. Is checkers play still running?");
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const error = new Error(answer.error ?? `the server failed (${response.status})`);
  throw Object.assign(error, { refused: response.status === 400 });
}

const post = (path, type, body) =>
  call(path, { method: "POST", headers: { "Content-Type": type }, body });

export const fetchSetup = () => call("setup");

export const upload = (path, bytes) => post(path, "application/octet-stream", bytes);

export function ask(path, { variant, fen, moves, ending }, details = {}) {
  const question = { game: { variant, fen, moves, ending }, ...details };
  return post(path, "application/json", JSON.stringify(question));
}
