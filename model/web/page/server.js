// Talks to the server, which answers everything with lines of JSON.

/** @typedef {{ link: string, action?: string, value?: string }} Question */

/**
 * @typedef {object} View
 * @property {string} link
 * @property {string | null} note
 * @property {import("./player.js").Position} position
 * @property {string} spec The link without its run.
 * @property {string} origin The spec in a few words.
 * @property {string} noVerdicts The panel of verdicts before any is known.
 * @property {Record<string, import("./form.js").Setting>} settings
 * @property {Record<string, string>} regions Markup by the id of its region.
 */

/** Something to tell the user, with what to do about it. */
export class Problem extends Error {
  /**
   * @param {string} cause
   * @param {string} help
   * @param {Record<string, string>} [options] For an edit, the choices that would go with it, by their list's name.
   */
  constructor(cause, help, options) {
    super(cause);
    this.help = help;
    this.options = options ?? {};
  }
}

/** It says nothing against what was asked. */
export class Unreachable extends Problem {
  constructor() {
    super("the explorer's server does not answer", "start `skewgate explore` again: the address holds your run");
  }
}

/**
 * @param {string} route
 * @param {Question | File} question
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<any>}
 */
export async function* lines(route, question, signal) {
  const body =
    question instanceof File ? question : JSON.stringify({ action: "show", value: "", ...question });
  try {
    const response = await fetch(`api/${route}`, { method: "POST", body, signal });
    if (!response.ok || !response.body) throw new Unreachable();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const texts = chunk.value.split("\n");
      texts[0] = rest + texts[0];
      rest = texts.pop() ?? "";
      for (const line of texts.map((text) => JSON.parse(text))) {
        if (line.error) throw new Problem(line.error, line.help, line.options);
        yield line;
      }
    }
  } catch (error) {
    throw error instanceof Problem ? error : new Unreachable();
  }
}

/**
 * @param {string} route
 * @param {Question | File} question
 * @returns {Promise<any>} The only line.
 */
export async function ask(route, question) {
  let answer;
  for await (const line of lines(route, question)) answer = line;
  if (!answer) throw new Unreachable();
  return answer;
}
