// Long work on the server, with its progress. Hanging up is what cancels it.

import { byId } from "./dom.js";
import { lines, unreachable } from "./server.js";

/**
 * @typedef {object} Line
 * @property {string} [progress]
 * @property {number} [share] How much of what is known has been searched.
 * @property {string} [verdicts]
 * @property {string} [link]
 * @property {string} [note]
 * @property {boolean} [done]
 */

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
    let isDone = false;
    try {
      for await (const line of lines(this.#route, question, signal)) {
        if (signal.aborted) return;
        isDone = line.done === true;
        if (line.progress) this.#show(line);
        else hear(line);
      }
      if (!isDone) throw unreachable();
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) this.#meter.hidden = true;
    }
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
