// What the page says is true, and what matters is in view.

import assert from "node:assert/strict";

import { EARLY_JOIN, story } from "./harness.js";

story("a race that is fitted to a mended design keeps its bump", async (user) => {
  await user.explore("members=2&restart-check=local");
  await user.page.locator("[data-property=inside-window]").getByText("at the shortest").click();
  await user.sees(".alarm", "inside-window is violated");
  await user.field("restart-check").selectOption("commit");
  await user.clicks("Fit the run to this spec");
  await user.sees(".sentence", "is refused (too-old)");
  assert.equal(await user.page.locator("#diagram .bump").count(), 1);
});

story("in a loop, the nearest violation is its end, and from there the next step is its first", async (user) => {
  await user.explore("members=2&bump-guard=revision");
  await user.clicks("11 at the shortest");
  await user.sees(".move.next", "next in this run");
  await user.page.click('#diagram [data-step="6"]');
  await user.isAt(6, 11);
  await user.clicks("Nearest violation");
  await user.sees("#note", "Took 5 steps to the nearest violation");
});

story("a step warns of a refusal even with no quorum, and of a stall", async (user) => {
  await user.explore("members=2&steps=stop:i1");
  await user.sees("#moves", "No quorum");
  await user.sees("[aria-label=i3] .move", "If judged now, it is refused (too-new)");
  await user.page.goto(`${user.url}#members=2&bump-counts=all&steps=expel:i2,stop:i1,start:i1:24.8.1`);
  await user.sees(".move", "Stalls: eventually-bumps");
});

story("at every width, the player, the sentence, the picture and the current row stay in view", async (user) => {
  await user.explore(EARLY_JOIN);
  await user.isAt(9, 9);
  for (const [width, height] of [[1440, 780], [1024, 768], [800, 780]]) {
    await user.page.setViewportSize({ width, height });
    await user.clicks("First step");
    await user.isAt(0, 9);
    const diagram = await user.page.locator("#diagram").boundingBox();
    await user.page.locator("#moves button").last().scrollIntoViewIfNeeded();
    await user.clicks("Last step");
    await user.isAt(9, 9);
    for (const part of ["#play", ".sentence", ".picture", "#diagram .current"]) {
      assert(await user.canSee(part), `${part} at ${width}`);
    }
    assert.deepEqual(await user.page.locator("#diagram").boundingBox(), diagram);
  }
});

story("every warning can be read whole", async (user) => {
  await user.explore("members=1&releases=4.4,5.0,6.0&disk-check=true");
  await user.sees("#warnings", "Warning");
  assert(await user.canSee("#warnings"));
});

story("the picture explains a cut-off member, a sleeping governor, two phases and a migration", async (user) => {
  const upgraded = "steps=stop:i1,start:i1:24.8.1,commit:i1,plan:24.8.1";
  await user.explore("profile=mongodb&steps=stop:i1,start:i1:7.0,stop:i2,start:i2:7.0,plan:7.0,commit-plan");
  await user.sees(".legend", "the others no longer talk to i3");
  for (const [link, chip, sentence] of [
    ["members=2&bump-wakes=register&steps=stop:i1,start:i1:24.8.1,commit:i1,sleep,expel:i2", "could move here, if woken", "It wakes only on register"],
    [`members=1&lowers=false&bump-prepare=true&${upgraded},prepare:i1`, "target stored", "Phase 2 of 2"],
    [`members=1&migrations=24.8&${upgraded},commit-plan,migrate`, "floor", "being rewritten for 24.8"],
  ]) {
    await user.page.goto(`${user.url}#${link}`);
    await user.sees(".legend", sentence);
    await user.sees(".chip", chip);
  }
});

story("in a tall picture, the member at fault, the releases and the alarms are in view, also after a resize", async (user) => {
  await user.explore(EARLY_JOIN.replace("members=2", "members=2&spares=6").replaceAll("i3", "i8"));
  await user.isAt(9, 9);
  for (const [width, height] of [[1024, 768], [800, 700], [1440, 700]]) {
    await user.page.setViewportSize({ width, height });
    for (const part of [".chip.breach", ".axis", ".alarms .alarm", "#diagram .current"]) {
      assert(await user.canSee(part), `${part} at ${width}`);
    }
  }
});

story("the governor's new step comes into view, and no notice covers the current row", async (user) => {
  await user.page.setViewportSize({ width: 1024, height: 768 });
  const upgrades = ["i1", "i2", "i3"].map((it) => `stop:${it},start:${it}:24.8.1,commit:${it}`).join();
  await user.explore(`at=8&steps=${upgrades}`);
  await user.isAt(8, 9);
  await user.page.locator("#moves .next").click();
  await user.isAt(9, 9);
  assert(await user.canSee("[aria-label=governor] .move"));

  await user.clicks("Nearest bump");
  await user.sees("#note", "Took 2 steps");
  assert(await user.canSee("#diagram .current"));
  const [row, note] = await Promise.all(["#diagram .current", "#note"].map((it) => user.page.locator(it).boundingBox()));
  assert(row.y + row.height <= note.y);
});

story("the button for fixes stays in its place while one types, and on a phone the fixes are in view", async (user) => {
  await user.page.setViewportSize({ width: 600, height: 800 });
  await user.explore("members=1&bump-guard=none");
  const button = user.page.locator(".suggest");
  const place = () => button.evaluate((it) => it.getBoundingClientRect().top + globalThis.scrollY);
  const before = await place();
  await user.field("spares").fill("2");
  assert.equal(await place(), before);
  await user.types("spares", "1");
  await button.click();
  await user.sees("#fixes", "bump-guard");
  assert(await user.canSee("#fixes .move"));
});
