// A run saved as one file. Every frame is there already, and all but one are hidden.

import { byId } from "./dom.js";
import { Player } from "./player.js";

const frames = [...byId("frames").children];
const last = frames.length - 1;
const savedLoopStart = byId("frames").dataset.loopStart;
const loopStart = savedLoopStart === undefined ? null : Number(savedLoopStart);
const player = new Player((move) => showFrame(move(player.position)));

/** @param {number} at */
function showFrame(at) {
  frames.forEach((frame, index) => frame.toggleAttribute("hidden", index !== at));
  player.show({ at, last, loopStart }, frames[at]);
}

byId("controls").hidden = false;
showFrame(last);
