// Small helpers for the document.

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * What an event happened in, if it matches `selector`.
 * @param {Event} event
 * @param {string} selector
 */
export function within(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement || found instanceof SVGElement ? found : null;
}

/**
 * Runs a handler for each key, except where the key is meant for a field or for the browser.
 * @param {Record<string, () => void>} handlers By `KeyboardEvent.key`, in lower case.
 */
export function onKeys(handlers) {
  document.addEventListener("keydown", (event) => {
    // In a list these would choose another value, when the user means to see the run under this one.
    const isAlongRun = ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key);
    const isTyped = within(event, `input:not([type=checkbox])${isAlongRun ? "" : ", select"}`);
    if (isTyped || event.altKey || event.ctrlKey || event.metaKey) return;
    const handler = handlers[event.key.toLowerCase()];
    if (!handler) return;
    event.preventDefault();
    handler();
  });
}

/** @type {Map<string, string>} */
const filled = new Map();

/**
 * Puts the server's markup in a region, and keeps the keyboard's place there.
 * @param {string} id
 * @param {string} markup
 */
export function fill(id, markup) {
  if (filled.get(id) === markup) return;
  filled.set(id, markup);
  const region = byId(id);
  const focused = document.activeElement;
  const twins = focused && region.contains(focused) ? selectorsFor(focused) : [];
  region.innerHTML = markup;
  const twin = twins.map((selector) => region.querySelector(selector)).find(Boolean);
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/**
 * Undoes what the user has typed into a region.
 * @param {string} id
 */
export function restore(id) {
  const markup = filled.get(id) ?? "";
  filled.delete(id);
  fill(id, markup);
}

/**
 * The same control, or failing that, one in its group.
 * @param {Element} control
 */
function selectorsFor(control) {
  const group = control.closest("[role=group]")?.getAttribute("aria-label") ?? "";
  return [
    `[id="${CSS.escape(control.id)}"]`,
    `[data-with="${CSS.escape(control.getAttribute("data-with") ?? "")}"]`,
    `[aria-label="${CSS.escape(group)}"] button`,
  ];
}
