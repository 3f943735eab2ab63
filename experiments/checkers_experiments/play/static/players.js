// Who plays each colour. A record has null for a person, and {agent, level, name} for an agent.
// The `name` is for people and PDN tags, and outlasts the server that offered the agent.

import { server } from "./api.js";
import { capital, opposite } from "./dom.js";

export const COLORS = ["black", "white"];

export const agentsFor = (variant) => server.setup.agents.filter((agent) => agent.variants?.includes(variant) ?? true);

/** The server's entry for the agent that plays `color`. Without one, a person moves for that colour. */
export function agentOf({ variant, players }, color) {
  const player = players[color];
  return agentsFor(variant).find(({ id, levels }) => id === player?.agent && player.level < levels.length);
}

/** The record's players, each agent with its name. */
export function namedPlayers(record) {
  const named = (player, agent) => (agent ? { ...player, name: agent.level_names[player.level] } : player);
  return Object.fromEntries(COLORS.map((color) => [color, named(record.players[color], agentOf(record, color))]));
}

export function titleOf(record, color) {
  const { players, loaded } = record;
  if (players[color]) return agentOf(record, color)?.title ?? players[color].name;
  return loaded?.[color] || (players[opposite(color)] ? "You" : capital(color));
}
