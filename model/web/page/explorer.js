// The explorer's page. It passes each click to the server, and shows what comes back.

import * as address from "./address.js";
import { Background } from "./background.js";
import { byId, fill, onKeys, reveal, within } from "./dom.js";
import { download, linkTo, onFile } from "./files.js";
import * as form from "./form.js";
import { complain, dismiss, note } from "./notices.js";
import { Player } from "./player.js";
import { ask, Problem, Unreachable } from "./server.js";

const MILLISECONDS_BETWEEN_TRIES = 1000;

/** The link on show. */
let link = "";
/** The spec that the verdicts on show are for. */
let checkedSpec = "";
let queue = Promise.resolve();
/** @type {import("./player.js").Move[] | undefined} The last task in the queue, if it is a move. */
let waitingMoves;
/** @type {number | undefined} The next try of an edit that the server did not answer. */
let retry;

const check = new Background("verdicts", "checking");
const search = new Background("nearest", "searching");
const suggest = new Background("fixes", "searching");
const player = new Player(go);

/**
 * Each task starts from the link that the last one left, however fast the keys are pressed. It is
 * dropped if the user goes to another address first.
 * @param {() => Promise<void>} task
 */
function inTurn(task) {
  const visit = address.visits;
  const unlessLeft = () => (visit === address.visits ? task() : undefined);
  waitingMoves = undefined;
  queue = queue.then(unlessLeft).catch(fail).catch(reportError);
}

/** @param {unknown} error */
function fail(error) {
  player.pause();
  complain(error);
}

/**
 * Moves that wait together are made as one, so the page never lags behind a key that is held.
 * @param {import("./player.js").Move} move
 */
function go(move) {
  if (waitingMoves) return void waitingMoves.push(move);
  const moves = [move];
  inTurn(() => {
    if (waitingMoves === moves) waitingMoves = undefined;
    const end = moves.reduce((at, next) => next({ ...player.position, at }), player.position.at);
    return act("go", String(end));
  });
  waitingMoves = moves;
}

/**
 * @param {import("./server.js").Question} question
 * @param {(link: string) => void} remember How the new link enters the browser's history.
 * @param {import("./form.js").Edit[]} edits What the question applies.
 */
async function show(question, remember, edits = []) {
  const visit = address.visits;
  search.cancel();
  /** @type {import("./server.js").View} */
  const view = await ask("view", question);
  link = view.link;
  // The user may have gone to another address meanwhile, which is next in the queue.
  if (visit === address.visits) remember(link);
  byId("explorer").hidden = false;
  form.show(view.settings, edits);
  dismiss();
  note(view.note);
  for (const [id, markup] of Object.entries(view.regions)) fill(id, markup);
  player.show(view.position, byId("frame"));
  if (question.action !== "set") reveal(byId("moves"), byId("moves").querySelector(".new") ?? byId("moves").querySelector(".next"));
  byId("origin").textContent = byId("origin").title = view.origin;
  document.title = `${view.origin} · Skewgate`;
  if (view.spec !== checkedSpec) startCheck(view);
}

/**
 * For a whole new spec, which takes the place of any edit that was refused.
 * @param {string} other
 * @param {(link: string) => void} remember
 */
function load(other, remember) {
  form.undoRefused();
  return show({ link: other }, remember);
}

/** @param {import("./form.js").Edit[]} edits */
function setAll(edits) {
  const value = edits.map((it) => `${it.name}=${it.value}`).join("\n");
  return show({ link, action: "set", value }, address.push, edits);
}

/** @param {import("./form.js").Edit} edit */
async function apply(edit) {
  if (edit.name === "profile") form.undoRefused();
  // Those that were refused for a conflict may be possible now, or only together with this one.
  const waiting = form.refused().filter((it) => it.name !== edit.name);
  if (waiting.length > 0 && (await setAll([edit, ...waiting]).then(() => true, () => false))) return;
  try {
    await setAll([edit]);
  } catch (error) {
    form.markRefused(edit, error instanceof Problem ? error.options : {});
    clearTimeout(retry);
    if (error instanceof Unreachable) retry = setTimeout(() => inTurn(applyRefused), MILLISECONDS_BETWEEN_TRIES);
    throw error;
  }
  await applyRefused();
}

async function applyRefused() {
  const [edit] = form.refused();
  if (edit) await apply(edit);
}

/** Nothing that is handed out or searched for may pass for what the form shows. */
function requireValidForm() {
  const [edit] = form.refused();
  if (edit) throw new Problem(`\`${edit.name}\` is not valid`, "correct it first, or undo the edit");
}

/** @param {import("./server.js").View} view */
function startCheck({ spec, noVerdicts }) {
  checkedSpec = spec;
  clearVerdicts();
  fill("verdicts", noVerdicts);
  const showVerdicts = check.start({ link: spec }, (line) => {
    fill("verdicts", line.verdicts ?? "");
    fill("warnings", line.warnings ?? "");
  });
  showVerdicts.catch((error) => {
    checkedSpec = "";
    clearVerdicts();
    fail(error);
  });
}

function clearVerdicts() {
  [check, suggest].forEach((work) => work.cancel());
  ["verdicts", "warnings", "fixes"].forEach((id) => fill(id, ""));
}

/**
 * @param {string} action
 * @param {string} value
 */
async function act(action, value) {
  if (byId("explorer").hidden) return;
  await show({ link, action, value }, action === "go" ? address.replace : address.push);
}

/** @param {string} typed The link in the address bar. */
function follow(typed) {
  player.pause();
  inTurn(async () => {
    try {
      await load(typed, address.replace);
    } catch (error) {
      // What was on show must not pass for what the address names.
      byId("explorer").hidden = true;
      clearVerdicts();
      [link, checkedSpec] = [typed, ""];
      throw error;
    }
  });
}

/** @param {string} goal */
function goToNearest(goal) {
  const from = link;
  requireValidForm();
  note(null);
  const found = search.start({ link, value: goal }, (line) =>
    inTurn(async () => {
      if (link !== from) return;
      await show({ link: line.link ?? link }, address.push);
      note(line.note);
    }),
  );
  found.catch(complain);
}

/** @param {string} markup */
function showFixes(markup) {
  fill("fixes", markup);
  reveal(byId("findings"), byId("fixes"));
}

/** @type {Record<string, (value: string) => Promise<void>>} What the page does itself. */
const commands = {
  load: (run) => load(run, address.push),
  nearest: async (goal) => goToNearest(goal),
  suggest: async () => void suggest.start({ link }, (line) => showFixes(line.fixes ?? "")).catch(complain),
  closeFixes: async () => showFixes(""),
  cancel: async () => [search, suggest].forEach((work) => work.cancel()),
  download: async (kind) => {
    requireValidForm();
    await download(link, kind);
  },
  set: (change) => {
    form.undoRefused();
    return act("set", change);
  },
  dismiss: async () => {
    if (byId("explorer").hidden) return load("", address.push);
    form.undoRefused();
    dismiss();
  },
  copy: async () => {
    requireValidForm();
    await navigator.clipboard.writeText(address.of(link)).then(
      () => note("The link is copied."),
      () => note("The browser would not copy the link. It is in the address bar."),
    );
  },
};

/**
 * @param {string} action
 * @param {string} value
 */
function press(action, value) {
  const spec = checkedSpec;
  player.pause();
  inTurn(async () => {
    // The click may have ended an edit, which the old spec's counterexample must not undo.
    if (action === "load" && (spec !== checkedSpec || form.refused().length > 0)) return;
    await (commands[action] ? commands[action](value) : act(action, value));
  });
}

/** @param {number} offset */
function focusMove(offset) {
  const moves = [...byId("moves").querySelectorAll("button")];
  const current = moves.findIndex((move) => move === document.activeElement);
  moves.at(current < 0 ? Math.min(offset, 0) : (current + offset) % moves.length)?.focus();
}

document.addEventListener("click", (event) => {
  const control = within(event, "[data-do]");
  // A second click, or a held Enter, would land on whatever has taken the control's place.
  if (control && event.detail < 2) press(control.dataset.do ?? "", control.dataset.with ?? "");
});
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});

form.onEdit((edit) => {
  player.pause();
  inTurn(() => apply(edit));
});

onKeys({
  arrowdown: () => focusMove(1),
  arrowup: () => focusMove(-1),
  v: () => press("nearest", "violation"),
  b: () => press("nearest", "bump"),
});

onFile((file) => inTurn(async () => commands.load(await linkTo(file))));

address.onChange(follow);
follow(address.read());
