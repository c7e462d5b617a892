// One gesture takes one step.

import assert from "node:assert/strict";

import { EARLY_JOIN, story } from "./harness.js";

story("a double click or a held Enter takes one step", async (user) => {
  await user.explore("members=1");
  await user.page.getByText("Join as 24.8.1", { exact: true }).dblclick({ delay: 100 });
  await user.isAt(1, 1);
  await user.page.getByRole("group", { name: "i1" }).getByRole("button").first().focus();
  for (let repeats = 0; repeats < 4; repeats += 1) await user.page.keyboard.down("Enter");
  await user.page.keyboard.up("Enter");
  await user.clicks("First step");
  await user.isAt(0, 2);
});

story("moves that pile up behind a held key are made as one", async (user) => {
  await user.explore(`members=1&steps=${Array(400).fill("stop:i1,start:i1:24.7.1,commit:i1")}`);
  await user.isAt(1200, 1200);
  let requests = 0;
  user.page.on("request", (it) => (requests += Number(it.url().endsWith("/view"))));
  await user.page.evaluate(() => {
    for (let repeats = 0; repeats < 500; repeats += 1) {
      document.dispatchEvent(new globalThis.KeyboardEvent("keydown", { key: "ArrowLeft", repeat: true }));
    }
  });
  await user.isAt(700, 1200);
  assert.equal(requests, 1);
});

story("play stops once the server has gone", async (user) => {
  await user.explore(`at=0&${EARLY_JOIN}`);
  await user.sees(".extent", "Searched");
  await user.stopServer();
  await user.clicks("Play");
  await user.sees("#problem", "does not answer");
  assert.equal(await user.page.textContent("#play"), "Play");
  user.complaints = user.complaints.filter((it) => !it.includes("net::ERR_"));
});

story("the focus stays among the steps when the one that had it has gone", async (user) => {
  await user.explore("members=1&steps=stop:i1,start:i1:24.8.1,commit:i1,plan:24.8.1");
  await user.takes("governor", "Commit the plan");
  assert.equal(await user.page.locator("#moves :focus").count(), 1);
});
