// The spec's form. A field keeps what the user put in it until that is applied, or is undone.

import { byId, fill } from "./dom.js";

/**
 * @typedef {object} Setting
 * @property {string} value
 * @property {string | null} [options] The markup of a list's choices.
 * @property {boolean} [isChanged] It differs from the profile.
 * @property {boolean} [isOfProfile] The profile differs from the reference design in it.
 * @property {boolean} [isHidden]
 */

/** @typedef {{ name: string, value: string }} Edit */

const fields = /** @type {HTMLInputElement[]} */ ([...byId("switches").querySelectorAll("[name]")]);
const homes = new Map(fields.map((field) => [field, field.closest("fieldset")]));

/** @type {Record<string, Setting>} The spec on show. */
let applied = {};

/** @param {HTMLInputElement} field */
function read(field) {
  return field.type === "checkbox" ? String(field.checked) : field.value;
}

/**
 * @param {HTMLInputElement} field
 * @param {string} value
 */
function write(field, value) {
  if (field.type === "checkbox") field.checked = value === "true";
  else if (field.value !== value) field.value = value;
  field.ariaInvalid = null;
  field.classList.remove("edited");
}

/**
 * @param {Record<string, Setting>} settings
 * @param {Edit[]} edits Those that have just been applied.
 */
export function show(settings, edits) {
  const isNewProfile = settings.profile.value !== applied.profile?.value;
  for (const field of fields) {
    const { value, options, isChanged, isOfProfile, isHidden } = settings[field.name];
    const [row, own] = [/** @type {HTMLElement} */ (field.parentElement), read(field)];
    const settled = (edits.find((it) => it.name === field.name) ?? applied[field.name])?.value ?? own;
    const isSettled = own === settled || own === value;
    if (options) offer(field, options, isSettled ? value : own);
    if (isSettled) write(field, value);
    row.classList.toggle("overridden", Boolean(isChanged));
    row.hidden = Boolean(isHidden) && !field.ariaInvalid;
    const home = homes.get(field);
    if (isNewProfile && home) (isOfProfile ? byId("profile-keys") : home).append(row);
  }
  applied = settings;
}

/**
 * @param {Edit} edit
 * @param {Record<string, string>} lists The choices that would go with it, by their list's name.
 */
export function markRefused({ name }, lists) {
  byId(`key-${name}`).ariaInvalid = "true";
  for (const field of fields.filter((it) => lists[it.name])) offer(field, lists[field.name]);
}

/**
 * Gives a list its choices. If `own` is not among them, it is shown all the same.
 * @param {HTMLInputElement} list
 * @param {string} options
 * @param {string} own
 */
function offer(list, options, own = list.value) {
  fill(list.id, options);
  list.querySelector("[disabled]")?.remove();
  if (list.value !== own) list.value = own;
  if (list.value !== own) list.append(Object.assign(new Option(own, own), { disabled: true, selected: true }));
}

/** @returns {Edit[]} Those that the server has refused, and that are still in the form. */
export function refused() {
  return fields.filter((it) => it.ariaInvalid).map((it) => ({ name: it.name, value: read(it) }));
}

export function undoRefused() {
  if (refused().length === 0) return;
  for (const field of fields.filter((it) => it.ariaInvalid)) write(field, applied[field.name].value);
  show(applied, []);
}

/** @param {(edit: Edit) => void} apply */
export function onEdit(apply) {
  for (const field of fields) {
    field.addEventListener("input", () => field.classList.toggle("edited", read(field) !== applied[field.name].value));
    field.addEventListener("change", () => apply({ name: field.name, value: read(field) }));
  }
}
