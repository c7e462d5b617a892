// The spec changes only when the user changes it.

import assert from "node:assert/strict";

import { story } from "./harness.js";

story("with the focus in a list, the page's keys do what they say and choose nothing", async (user) => {
  await user.explore("members=1&restart-check=request&steps=stop:i1,start:i1:24.8.1");
  await user.isAt(2, 2);
  for (const [key, value] of [["restart-check", "request"], ["profile", "reference"]]) {
    for (const pressed of ["ArrowUp", "ArrowDown", "p", "p", "Home", "ArrowRight", "End", "ArrowLeft", "PageUp", "PageDown"]) {
      await user.field(key).focus();
      await user.page.keyboard.press(pressed);
      assert.equal(await user.field(key).inputValue(), value, pressed);
    }
    await user.isAt(1, 2);
  }
  assert.match(user.page.url(), /profile=reference&members=1&restart-check=request&/);
});

story("an invalid field stays, with no verdict and no download, until it is corrected or undone", async (user) => {
  await user.explore("members=1&steps=stop:i1");
  await user.hasVerdict("inside-window", "holds");
  await user.field("releases").fill("1.0.0, <img src=x>");
  await user.field("expels").click();
  await user.sees("#origin", "expels=false");
  await user.clicks("Back");
  await user.isAt(0, 1);
  await user.sees("#problem", "Not applied: <img is not a version");
  assert.equal(await user.field("releases").inputValue(), "1.0.0, <img src=x>");
  assert(await user.page.isHidden("#verdicts"));
  await user.page.getByRole("button", { name: "Spec", exact: true }).press("Enter");
  await user.sees("#problem", "releases is not valid");

  await user.clicks("Undo the edit");
  await user.hasVerdict("inside-window", "holds");
  assert.equal(await user.field("releases").inputValue(), "24.7.1, 24.8.1, 24.9.1");
  await user.types("releases", "1.o");
  await user.sees("#problem", "1.o is not a version");
  await user.types("releases", "1.0, 1.1");
  await user.sees(".axis", "1.1.0");
  await user.hasVerdict("inside-window", "holds");
});

story("an edit that conflicts with another key is applied once that has changed", async (user) => {
  await user.explore("members=1");
  await user.field("bump-prepare").click();
  await user.sees("#problem", "set lowers = false");
  await user.field("lowers").selectOption("false");
  await user.sees("#origin", "lowers=false and bump-prepare=true");
  await user.page.locator("#problem").waitFor({ state: "hidden" });
});

story("edits that are valid only together are applied together, and a profile drops one that waits", async (user) => {
  await user.explore("members=1&migrations=24.8");
  await user.types("releases", "1.0, 1.1");
  await user.sees("#problem", "Not applied");
  await user.types("migrations", "1.1");
  await user.sees(".axis", "1.1.0");
  await user.page.locator("#problem").waitFor({ state: "hidden" });

  await user.field("bump-prepare").click();
  await user.sees("#problem", "set lowers = false");
  await user.field("profile").selectOption("picodata-24");
  await user.sees("#note", "The profile has replaced your releases");
  await user.sees("#origin", /^picodata-24, with members=1$/);
  assert(!(await user.field("bump-prepare").isChecked()));
});

story("a number changes only by typing, and the verdicts fade until it is applied", async (user) => {
  await user.explore("members=1");
  await user.hasVerdict("inside-window", "holds");
  await user.field("spares").click();
  await user.page.keyboard.press("ArrowDown");
  assert.equal(await user.field("spares").inputValue(), "1");

  const opacity = () => user.page.locator("#verdicts").evaluate((it) => globalThis.getComputedStyle(it).opacity);
  await user.field("spares").fill("0");
  assert.equal(await opacity(), "0.3");
  await user.field("spares").press("Enter");
  await user.sees("#origin", "spares=0");
  assert.equal(await opacity(), "1");
});

story("an answer leaves the caret and the lists where they are, and a row is not a button", async (user) => {
  await user.explore("members=1");
  await user.types("spares", "0");
  await user.sees("#origin", "spares=0");
  for (const key of ["Backspace", "2", "Enter"]) await user.page.keyboard.press(key);
  await user.sees("#origin", "spares=2");

  const list = await user.field("bootstrap").elementHandle();
  await user.types("releases", "1.0, 1.1");
  await user.sees(".axis", "1.1.0");
  await list.selectOption("1.1.0");
  await user.sees("#origin", "bootstrap=1.1.0");

  await user.field("upper-bound").locator("..").click({ position: { x: 150, y: 12 } });
  assert(await user.field("upper-bound").isChecked());
});

story("a profile says what it replaces and shows its own keys first, and Reset keeps the size", async (user) => {
  await user.explore("members=1&releases=1.0,1.1");
  await user.field("profile").selectOption("picodata-24");
  await user.sees("#note", "The profile has replaced your releases");
  await user.sees("#profile-keys", "join-check");
  await user.field("expels").click();
  await user.sees("#origin", "expels=false");
  await user.clicks("Reset");
  await user.sees("#origin", /^picodata-24, with members=1$/);
});

story("what is expected can be shown and cleared, and the advice can be pasted", async (user) => {
  await user.explore("members=1&releases=4.4,5.0&inside-window=violated");
  await user.sees("#origin", "members=1");
  assert.equal(await user.field("inside-window").inputValue(), "violated");
  await user.field("inside-window").selectOption("holds");
  await user.page.waitForURL((url) => !url.hash.includes("inside-window"));

  await user.sees("#warnings", "If 5.0 is meant to follow 4.4");
  const [advice] = (await user.page.textContent("#warnings")).match(/\{ from.*?\}/);
  await user.types("bridges", advice);
  await user.hasVerdict("eventually-bumps", "holds");
});

story("a chosen bootstrap outlasts an example, and a letter chooses nothing from a closed list", async (user) => {
  await user.explore("members=1");
  await user.hasVerdict("inside-window", "holds");
  await user.field("bootstrap").selectOption("24.7.1");
  await user.sees("#origin", "bootstrap=24.7.1");
  await user.clicks("bump");
  await user.sees("#position", "Step");
  assert.equal(await user.field("bootstrap").inputValue(), "24.7.1");

  await user.field("profile").press("k");
  assert.equal(await user.field("profile").inputValue(), "reference");
});

story("the bootstrap's list offers the releases that wait for it", async (user) => {
  await user.explore("members=1&bootstrap=24.8.1");
  await user.types("releases", '"1.0.0", "1.1.0"');
  await user.sees("#problem", "bootstrap 24.8.1 is not one of the releases");
  assert.equal(await user.field("bootstrap").inputValue(), "24.8.1");
  await user.field("bootstrap").selectOption("1.1.0");
  await user.sees("#origin", "releases=1.0.0, 1.1.0 and bootstrap=1.1.0");
});

story("an edit that was made while the server was down is applied once it is back", async (user) => {
  await user.explore("members=1");
  await user.hasVerdict("inside-window", "holds");
  await user.stopServer();
  await user.types("spares", "0");
  await user.sees("#problem", "does not answer");
  await user.serve();
  await user.sees("#origin", "spares=0");
  await user.hasVerdict("inside-window", "holds");
  assert(await user.page.isHidden("#problem"));
  user.complaints = user.complaints.filter((it) => !it.includes("ERR_CONNECTION"));
});
