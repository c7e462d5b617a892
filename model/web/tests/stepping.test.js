import assert from "node:assert/strict";

import { EARLY_JOIN, story } from "./harness.js";

story("a rolling upgrade is done by clicking", async (user) => {
  await user.explore("");
  for (const member of ["i1", "i2", "i3"]) {
    await user.sees(".reason", `waits for ${member} to differ`);
    await user.takes(member, "Stop");
    await user.takes(member, "Upgrade to 24.8.1");
    assert.deepEqual(await user.row(member), ["record", "proposed", ""]);
    await user.takes(member, "Commit its request");
  }
  await user.takes("governor", "Plan a move to 24.8.1");
  assert.deepEqual(await user.row("governor"), ["", "plan", ""]);
  await user.takes("governor", "Commit the plan");

  assert.deepEqual(await user.row("registry"), ["", "cluster version", ""]);
  assert.deepEqual(await user.page.locator(".bands th").allTextContents(), ["outside", "window"]);
  assert.deepEqual(await user.page.locator(".chip.changed").allTextContents(), ["cluster version"]);
  await user.sees(".move", "it is refused (too-old): version 24.8.1 allows 24.8 and 24.9");
  assert.equal(await user.page.locator("#frame .alarm").count(), 0);
});

story("the keyboard steps, branches and plays, and Back undoes a branch", async (user) => {
  const { page } = user;
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await user.explore(EARLY_JOIN);
  await user.isAt(9, 9);
  await user.sees("#diagram .racing", "crosses the bump");
  await press("Home", "ArrowRight", "ArrowRight", "ArrowRight");
  await user.isAt(3, 9);
  await press("ArrowLeft");
  await user.isAt(2, 9);
  await page.waitForURL(/at=2&/);

  await press("ArrowDown", "ArrowDown", "Enter");
  await user.sees(".sentence", "3. An operator expels i1");
  await user.sees("#note", "leaving 7 later steps");
  await user.sees("#moves :focus", "Stop");
  await page.goBack();
  await user.isAt(2, 9);

  await page.click('#diagram [data-step="7"]');
  await user.sees(".sentence", "7. The governor proposes");
  assert.equal(await page.getAttribute("#diagram .current", "data-step"), "7");
  await press("p");
  await user.isAt(9, 9);
  await user.sees("#play", "Play");
});

story("in the middle of a run, the next step's button is as large as the others", async (user) => {
  await user.explore(EARLY_JOIN);
  await user.isAt(9, 9);
  for (const [width, at] of [[1440, 8], [1024, 7], [800, 6]]) {
    await user.page.setViewportSize({ width, height: 900 });
    await user.page.keyboard.press("ArrowLeft");
    await user.isAt(at, 9);
    await user.sees(".move.next", "next in this run");
    const boxes = await Promise.all((await user.page.locator(".move").all()).map((it) => it.boundingBox()));
    const panel = await user.page.locator("#moves").boundingBox();
    assert(boxes.length > 3);
    for (const box of boxes) {
      assert(box.width >= 120 && box.height <= 200, `${box.width} by ${box.height} at ${width}`);
      assert(box.x + box.width <= panel.x + panel.width + 1, `out of view at ${width}`);
    }
  }
});

story("the nearest bump and the nearest violation are found from the state on show", async (user) => {
  await user.explore("members=2&join-check=request&steps=stop:i2");
  await user.clicks("Nearest bump");
  await user.sees(".sentence", "the cluster version rises to 24.8.1");
  await user.sees("#diagram text", "i2 stops.");
  await user.page.keyboard.press("v");
  await user.sees("#frame .alarm", "is violated");
});

story("among many releases, what is outside the window is brought into view", async (user) => {
  const releases = Array.from({ length: 16 }, (_, minor) => `1.${minor}`);
  const spec = `members=1&join-check=none&releases=${releases}`;
  await user.explore(`${spec}&steps=start:i2:1.15.0,commit:i2`, "--max-states", "1000");
  await user.isAt(2, 2);
  const picture = await user.page.locator(".picture").boundingBox();
  const chip = await user.page.locator(".chip.breach").first().boundingBox();
  assert(chip.x > picture.x && chip.x + chip.width < picture.x + picture.width);
});

story("nothing overflows the window, and the theme follows the system", async (user) => {
  await user.explore("profile=etcd-3.5&steps=stop:i1,start:i1:3.4.32:flagged,plan:3.4.32");
  await user.isAt(3, 3);
  const papers = new Set();
  for (const [width, colorScheme] of [[1440, "light"], [1280, "dark"], [800, "dark"]]) {
    await user.page.setViewportSize({ width, height: 900 });
    await user.page.emulateMedia({ colorScheme });
    const overflowing = await user.page
      .locator("html, aside, .now, .picture, #diagram")
      .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).length);
    assert.equal(overflowing, 0, `at ${width}`);
    papers.add(await user.page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(papers.size, 2);
});
