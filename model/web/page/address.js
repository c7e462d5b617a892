// Keeps the link in the address bar. What the link means is the server's business.

// Browsers refuse more than a few changes of address a second, and a held key makes many more.
const MILLISECONDS_BETWEEN_CHANGES = 200;

/** @type {string | undefined} */
let pending;
/** @type {number | undefined} */
let pause;

/** How many times the user has gone to another address. */
export let visits = 0;

export function read() {
  return location.hash.slice(1);
}

/** @param {string} link */
export function of(link) {
  return new URL(`#${link}`, location.href).href;
}

function flush() {
  if (pending !== undefined) history.replaceState(null, "", of(pending));
  pending = undefined;
}

/**
 * For a move along the run, which the Back button should pass over.
 * @param {string} link
 */
export function replace(link) {
  pending = link;
  if (pause === undefined) flush();
  clearTimeout(pause);
  pause = setTimeout(() => {
    pause = undefined;
    flush();
  }, MILLISECONDS_BETWEEN_CHANGES);
}

/**
 * For a change that the Back button should undo.
 * @param {string} link
 */
export function push(link) {
  flush();
  if (link !== read()) history.pushState(null, "", of(link));
}

/** @param {(link: string) => void} follow Called when the user goes to another address. */
export function onChange(follow) {
  // `hashchange` comes a moment after the change, when an answer may have overwritten the address.
  addEventListener("popstate", () => {
    pending = undefined;
    visits += 1;
    follow(read());
  });
}
