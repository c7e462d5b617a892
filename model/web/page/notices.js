// What the page has to say: a note on the last action, or a problem that stays until something works.

import { byId } from "./dom.js";
import { refused } from "./form.js";
import { Problem } from "./server.js";

/**
 * It stays until the next action, since its going would move the page under the pointer.
 * @param {string | null | undefined} text
 */
export function note(text) {
  byId("note").textContent = text ?? "";
  byId("note").hidden = !text;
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
  const isEdit = refused().length > 0;
  say("problem-cause", `${isEdit ? "Not applied" : "Error"}: ${error.message}.`);
  say("problem-help", error.help.replace(/^./, (first) => first.toUpperCase()) + ".");
  const close = isEdit ? "Undo the edit" : "Dismiss";
  byId("dismiss").textContent = byId("explorer").hidden ? "Start afresh" : close;
  byId("problem").hidden = false;
}

/** The error of an edit stays for as long as the edit does. */
export function dismiss() {
  if (refused().length === 0) byId("problem").hidden = true;
}
