// Long work on the server, with its progress. Hanging up is what cancels it.

import { byId } from "./dom.js";
import { lines, Unreachable } from "./server.js";

/**
 * @typedef {object} Line
 * @property {string} [progress]
 * @property {number} [share] How much of what is known has been searched.
 * @property {string} [verdicts]
 * @property {string} [warnings]
 * @property {string} [fixes]
 * @property {string} [link]
 * @property {string} [note]
 * @property {boolean} [busy] The server has no room for the work yet.
 * @property {boolean} [done]
 */

const MILLISECONDS_BETWEEN_TRIES = 200;

export class Background {
  #route;
  #meter;
  #current = new AbortController();

  /**
   * @param {string} route
   * @param {string} meter The id of what shows the progress.
   */
  constructor(route, meter) {
    this.#route = route;
    this.#meter = byId(meter);
  }

  /**
   * Takes the place of any work under way. Once cancelled, it never calls `hear` again.
   * @param {import("./server.js").Question} question
   * @param {(line: Line) => void} hear
   */
  async start(question, hear) {
    this.cancel();
    const { signal } = (this.#current = new AbortController());
    try {
      while (!signal.aborted && (await this.#listen(question, signal, hear)).busy) {
        await new Promise((resume) => setTimeout(resume, MILLISECONDS_BETWEEN_TRIES));
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) this.#meter.hidden = true;
    }
  }

  /**
   * @param {import("./server.js").Question} question
   * @param {AbortSignal} signal
   * @param {(line: Line) => void} hear
   * @returns {Promise<Line>} The last line.
   */
  async #listen(question, signal, hear) {
    /** @type {Line} */
    let last = {};
    for await (last of lines(this.#route, question, signal)) {
      signal.throwIfAborted();
      if (last.progress) this.#show(last);
      else hear(last);
    }
    if (!last.done && !last.busy) throw new Unreachable();
    return last;
  }

  cancel() {
    this.#current.abort();
    this.#meter.hidden = true;
  }

  /** @param {Line} line */
  #show({ progress, share }) {
    this.#meter.hidden = false;
    this.#meter.querySelector("progress")?.setAttribute("value", String(share));
    this.#meter.querySelector("span")?.replaceChildren(progress ?? "");
  }
}
