// What the page has to say: a passing note, or a problem that stays until something works.

import { byId } from "./dom.js";
import { Problem } from "./server.js";

const MILLISECONDS_A_NOTE = 8000;

/** @type {number | undefined} */
let fading;

/** @param {string | null | undefined} text */
export function note(text) {
  const element = byId("note");
  element.textContent = text ?? "";
  element.hidden = !text;
  clearTimeout(fading);
  fading = setTimeout(() => (element.hidden = true), MILLISECONDS_A_NOTE);
}

/** @param {unknown} error */
export function complain(error) {
  if (!(error instanceof Problem)) throw error;
  byId("problem-cause").textContent = `Error: ${error.message}.`;
  byId("problem-help").textContent = error.help.replace(/^./, (first) => first.toUpperCase()) + ".";
  byId("dismiss").textContent = byId("explorer").hidden ? "Start afresh" : "Dismiss";
  byId("problem").hidden = false;
}

export function dismiss() {
  byId("problem").hidden = true;
}
