// The browser's stores, which throw where the user has blocked site data.

export function recall(store, key) {
  try {
    return window[store].getItem(`chronostream.${key}`);
  } catch {
    return null;
  }
}

/** Gives whether it was kept. */
export function keep(store, key, text) {
  try {
    window[store].setItem(`chronostream.${key}`, text);
    return true;
  } catch {
    return false;
  }
}
