// Moves along a run: the buttons, their keys, and the diagram's rows.

import { byId, onKeys, reveal, within } from "./dom.js";

/**
 * @typedef {object} Position
 * @property {number} at How many steps come before the state on show.
 * @property {number} last How many steps the run has.
 * @property {number | null} loopStart Where the run goes on from after its last step.
 */

/** @typedef {(position: Position) => number} Move */

const MILLISECONDS_A_STEP = 1100;

/** @type {Move} */
function forward({ at, last, loopStart }) {
  if (at < last) return at + 1;
  return loopStart === null ? last : loopStart + 1;
}

export class Player {
  /** @type {Position} */
  position = { at: 0, last: 0, loopStart: null };
  /** @type {number | undefined} */
  #timer;
  #go;
  /** @type {Element | undefined} */
  #frame;

  /** @param {(move: Move) => void} go Makes a move, then calls `show`. */
  constructor(go) {
    this.#go = go;
    const byHand = (/** @type {Move} */ move) => () => {
      this.pause();
      go(move);
    };
    const buttons = {
      first: byHand(() => 0),
      back: byHand(({ at }) => Math.max(at - 1, 0)),
      play: () => (this.#timer === undefined ? this.#play() : this.pause()),
      forward: byHand(forward),
      last: byHand(({ last }) => last),
    };
    for (const [id, press] of Object.entries(buttons)) byId(id).addEventListener("click", press);
    const { first, back, play, last } = buttons;
    onKeys({ home: first, arrowleft: back, p: play, arrowright: buttons.forward, end: last });
    byId("diagram").addEventListener("click", (event) => {
      const row = within(event, "[data-step]");
      if (row) byHand(() => Number(row.dataset.step))();
    });
    // The window, a notice or the fixes may take room from it.
    new ResizeObserver(() => this.#reveal()).observe(byId("diagram"));
  }

  #isAtEnd() {
    return this.position.at === this.position.last && this.position.loopStart === null;
  }

  #play() {
    if (this.position.last === 0) return;
    this.#timer = setInterval(() => {
      if (this.#isAtEnd()) this.pause();
      else this.#go(forward);
    }, MILLISECONDS_A_STEP);
    byId("play").textContent = "Pause";
    this.#go(this.#isAtEnd() ? () => 0 : forward);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = undefined;
    byId("play").textContent = "Play";
  }

  /**
   * @param {Position} position
   * @param {Element} frame What shows that position.
   */
  show(position, frame) {
    this.position = position;
    const { at, last } = position;
    byId("position").textContent = last === 0 ? "No steps yet" : `Step ${at} of ${last}`;
    const told = [...frame.querySelectorAll(".sentence, p.alarm")];
    byId("announcer").textContent = told.map((line) => line.textContent).join(" ");
    const [isStart, isEnd] = [at === 0, this.#isAtEnd()];
    const idle = { first: isStart, back: isStart, play: last === 0, forward: isEnd, last: at === last };
    // A disabled button would lose the keyboard's place.
    for (const [id, isIdle] of Object.entries(idle)) byId(id).ariaDisabled = String(isIdle);
    byId("diagram").querySelector(".current")?.classList.remove("current");
    byId("diagram").querySelector(`[data-step="${at}"]`)?.classList.add("current");
    this.#frame = frame;
    this.#reveal();
  }

  #reveal() {
    // It keeps the row clear of the lanes' names.
    const MARGIN = 48;
    reveal(byId("diagram"), byId("diagram").querySelector(".current"), MARGIN, MARGIN);
    const picture = this.#frame?.querySelector(".picture");
    if (picture) revealWhatMatters(picture);
  }
}

/**
 * With many members or releases the picture scrolls.
 * @param {Element} picture
 */
function revealWhatMatters(picture) {
  const selectors = [".chip.breach", ".named .chip", ".chip.changed", ".chip.gone"];
  const chip = selectors.map((selector) => picture.querySelector(selector)).find(Boolean);
  if (!chip) return;
  reveal(picture, chip.closest("tr"), picture.querySelector("thead")?.clientHeight);
  picture.scrollLeft += chip.getBoundingClientRect().right + 24 - picture.getBoundingClientRect().right;
}
