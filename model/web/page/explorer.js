// The explorer's page. It passes each click to the server, and shows what comes back.

import * as address from "./address.js";
import { Background } from "./background.js";
import { byId, fill, onKeys, within } from "./dom.js";
import { download, onFile } from "./files.js";
import { complain, dismiss, note } from "./notices.js";
import { Player } from "./player.js";
import { ask } from "./server.js";

/** The link on show. */
let link = "";
/** The spec that the verdicts on show are for. */
let checkedSpec = "";
let queue = Promise.resolve();

const check = new Background("verdicts", "checking");
const search = new Background("nearest", "searching");
const player = new Player((move) => inTurn(() => act("go", String(move(player.position)))));

/**
 * Each task starts from the link that the last one left, however fast the keys are pressed. It is
 * dropped if the user goes to another address first.
 * @param {() => Promise<void>} task
 */
function inTurn(task) {
  const visit = address.visits;
  const unlessLeft = () => (visit === address.visits ? task() : undefined);
  queue = queue.then(unlessLeft).catch(complain).catch(reportError);
}

/**
 * @param {import("./server.js").Question} question
 * @param {(link: string) => void} remember How the new link enters the browser's history.
 */
async function show(question, remember) {
  const visit = address.visits;
  search.cancel();
  /** @type {import("./server.js").View} */
  const view = await ask("view", question);
  link = view.link;
  // The user may have gone to another address meanwhile, which is next in the queue.
  if (visit === address.visits) remember(link);
  byId("explorer").hidden = false;
  dismiss();
  note(view.note);
  for (const [id, markup] of Object.entries(view.regions)) fill(id, markup);
  player.show(view.position, byId("frame"));
  byId("origin").textContent = view.origin;
  document.title = `${view.origin} · Skewgate`;
  if (view.spec !== checkedSpec) startCheck(view);
}

/** @param {import("./server.js").View} view */
function startCheck({ spec, noVerdicts }) {
  checkedSpec = spec;
  fill("verdicts", noVerdicts);
  const showVerdicts = check.start({ link: spec }, (line) => fill("verdicts", line.verdicts ?? ""));
  showVerdicts.catch((error) => {
    checkedSpec = "";
    fill("verdicts", "");
    complain(error);
  });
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
      await show({ link: typed }, address.replace);
    } catch (error) {
      // What was on show must not pass for what the address names.
      byId("explorer").hidden = true;
      check.cancel();
      [link, checkedSpec] = [typed, ""];
      throw error;
    }
  });
}

/** @param {string} goal */
function goToNearest(goal) {
  const from = link;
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

/** @type {Record<string, (value: string) => Promise<void>>} What the page does itself. */
const commands = {
  load: (run) => show({ link: run }, address.push),
  nearest: async (goal) => goToNearest(goal),
  cancel: async () => search.cancel(),
  download: (kind) => download(link, kind),
  dismiss: async () => (byId("explorer").hidden ? show({ link: "" }, address.push) : dismiss()),
  copy: () =>
    navigator.clipboard.writeText(address.of(link)).then(
      () => note("The link is copied."),
      () => note("The browser would not copy the link. It is in the address bar."),
    ),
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
    if (action === "load" && spec !== checkedSpec) return;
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
  if (control) press(control.dataset.do ?? "", control.dataset.with ?? "");
});

byId("switches").addEventListener("change", (event) => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  const value = field.type === "checkbox" ? field.checked : field.value;
  player.pause();
  const markNotApplied = (/** @type {unknown} */ error) => {
    byId(field.id).ariaInvalid = "true";
    throw error;
  };
  inTurn(() => act("set", `${field.name}=${value}`).catch(markNotApplied));
});

onKeys({
  arrowdown: () => focusMove(1),
  arrowup: () => focusMove(-1),
  v: () => press("nearest", "violation"),
  b: () => press("nearest", "bump"),
});

onFile((file) => inTurn(async () => commands.load((await ask("open", file)).link)));

// In one column, the form would come between the verdicts and the picture.
byId("what-if").toggleAttribute("open", matchMedia("(min-width: 1000px)").matches);
address.onChange(follow);
follow(address.read());
