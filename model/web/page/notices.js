// What the page has to say: a passing note, or a problem that stays until something works.

import { byId, restore } from "./dom.js";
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

/**
 * Sets `text`, with what it has in backticks as code.
 * @param {string} id
 * @param {string} text
 */
function say(id, text) {
  const code = (/** @type {string} */ textContent) =>
    Object.assign(document.createElement("code"), { textContent });
  byId(id).replaceChildren(...text.split("`").map((part, index) => (index % 2 ? code(part) : part)));
}

/** @param {unknown} error */
export function complain(error) {
  if (!(error instanceof Problem)) throw error;
  const outcome = document.querySelector("[aria-invalid]") ? "Not applied" : "Error";
  say("problem-cause", `${outcome}: ${error.message}.`);
  say("problem-help", error.help.replace(/^./, (first) => first.toUpperCase()) + ".");
  byId("dismiss").textContent = byId("explorer").hidden ? "Start afresh" : "Dismiss";
  byId("problem").hidden = false;
}

/** An edit that was not applied goes with its error, or it would pass for part of the spec. */
export function dismiss() {
  byId("problem").hidden = true;
  for (const setting of document.querySelectorAll(".setting:has([aria-invalid])")) restore(setting.id);
}
