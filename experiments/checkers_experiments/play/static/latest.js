// One question at a time, and then only the newest, however fast the moves are stepped through.

import { ask, RETRY_PAUSE, server } from "./api.js";

export class Latest {
  #previous = null;
  #wanted = null;
  #reply = null;
  #asking = null;

  constructor(path, arrived) {
    Object.assign(this, { path, arrived });
  }

  /** The last {game, details, answer} that this server gave, which may be for another position. */
  get previous() {
    return this.#previous?.instance === server.setup.instance ? this.#previous : null;
  }

  /** {answer} or {error} for exactly this question, or else {pending} while it is being asked. */
  get(game, details) {
    const { instance } = server.setup; // another server may have other weights and tables
    const key = JSON.stringify([instance, game.variant, game.fen, game.moves, details]);
    if (key === this.#reply?.key && !this.#reply.expired) return this.#reply;
    this.#wanted = { key, instance, game, details };
    this.#asking ??= this.#ask();
    return key === this.#reply?.key ? this.#reply : { pending: true };
  }

  async finished() {
    while (this.#asking) await this.#asking;
  }

  async #ask() {
    const { key, instance, game, details } = this.#wanted;
    try {
      const answer = await ask(this.path, game, details);
      this.#reply = this.#previous = { key, instance, game, details, answer };
    } catch (error) {
      const reply = (this.#reply = { key, error });
      if (!error.refused) setTimeout(() => this.#expire(reply), RETRY_PAUSE);
    }
    this.#asking = null;
    this.arrived();
  }

  #expire(reply) {
    reply.expired = true;
    this.arrived();
  }
}
