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
