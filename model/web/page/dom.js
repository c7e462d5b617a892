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
 * Runs a handler for each key, except where the key is typed into a field or meant for the browser.
 * In a closed list it would choose another value, so there too it does only what the page says.
 * @param {Record<string, () => void>} handlers By `KeyboardEvent.key`, in lower case.
 */
export function onKeys(handlers) {
  document.addEventListener("keydown", (event) => {
    const isTyped = within(event, "input:not([type=checkbox])");
    if (isTyped || event.altKey || event.ctrlKey || event.metaKey) return;
    if (/^(\S|Page.*)$/u.test(event.key) && within(event, "select")) event.preventDefault();
    const handler = handlers[event.key.toLowerCase()];
    if (!handler) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) handler();
  });
}

/**
 * Scrolls `pane` alone, and no further than brings `element` into view, or at least its start.
 * @param {Element} pane
 * @param {Element | null} element
 * @param {number} covered How much of the top of the pane is under something that stays there.
 * @param {number} margin How much to show below it too.
 */
export function reveal(pane, element, covered = 0, margin = 0) {
  if (!element) return;
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  const below = Math.max(inner.bottom + margin - outer.top - pane.clientHeight, 0);
  pane.scrollTop += Math.min(inner.top - covered - outer.top, below);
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
  const twins = focused && focused !== region && region.contains(focused) ? selectorsFor(focused) : [];
  region.innerHTML = markup;
  if (twins.length === 0) return;
  const twin = twins.map((selector) => region.querySelector(selector)).find(Boolean);
  (twin instanceof HTMLElement ? twin : byId("moves")).focus({ preventScroll: true });
}

/**
 * The same control, or failing that, one in its group, or any.
 * @param {Element} control
 */
function selectorsFor(control) {
  const group = control.closest("[role=group]")?.getAttribute("aria-label") ?? "";
  return [
    `[data-with="${CSS.escape(control.getAttribute("data-with") ?? "")}"]`,
    `[aria-label="${CSS.escape(group)}"] button`,
    "button",
  ];
}
