// What a reload keeps. A browser may refuse storage, and the page then works without it.

function store(name) {
  return {
    get(key) {
      try {
        return JSON.parse(window[name].getItem(`checkers.${key}`));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        window[name].setItem(`checkers.${key}`, JSON.stringify(value));
      } catch {
        // Refused, or full.
      }
    },
  };
}

export const thisTab = store("sessionStorage");
export const allTabs = store("localStorage");

const DATABASE_VERSION = 1;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function openDatabase() {
  const request = indexedDB.open("checkers", DATABASE_VERSION);
  request.onupgradeneeded = () => {
    for (const name of ["games", "files"]) request.result.createObjectStore(name, { keyPath: "key" });
  };
  return settled(request);
}

const database = openDatabase().catch(() => null);

/** Entries with a `key`, which all tabs share and which may be large. */
class Table {
  /** Every entry that this tab knows of, stored or not. */
  entries = new Map();
  #unsaved = new Set();
  #deletions = 0;

  constructor(name) {
    this.name = name;
  }

  /** Takes in what other tabs, and this one before a reload, have stored. */
  async refresh() {
    const deletions = this.#deletions;
    const stored = await this.#use("readonly", (store) => store.getAll()).catch(() => null);
    if (!stored) return;
    if (deletions !== this.#deletions) return this.refresh(); // what was read would bring them back
    const unsaved = [...this.entries.values()].filter((entry) => this.#unsaved.has(entry));
    this.entries = new Map([...stored, ...unsaved].map((entry) => [entry.key, entry]));
  }

  put(entry) {
    this.entries.set(entry.key, entry);
    this.#unsaved.add(entry);
    this.#use("readwrite", (store) => store.put(entry)).then(() => this.#unsaved.delete(entry), () => {});
  }

  delete(key) {
    this.entries.delete(key);
    this.#deletions += 1;
    this.#use("readwrite", (store) => store.delete(key)).catch(() => {});
  }

  newestFirst() {
    return [...this.entries.values()].sort((a, b) => b.time - a.time);
  }

  async #use(mode, operation) {
    const transaction = (await database).transaction(this.name, mode);
    const request = operation(transaction.objectStore(this.name));
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return request.result;
  }
}

export const keptGames = new Table("games");
export const keptFiles = new Table("files");
