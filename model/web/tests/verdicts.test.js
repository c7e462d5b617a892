import assert from "node:assert/strict";

import { story } from "./harness.js";

// Too many states to finish while a test looks on.
const LARGE = "members=9&late-requests=9";

story("one click loads the picodata-24 counterexample, or a witness", async (user) => {
  await user.explore("", "--profile", "picodata-24");
  await user.sees("[data-property=inside-window]", "and no expel");
  await user.page.click("[data-property=inside-window] button");
  await user.sees(".alarm", "inside-window is violated");
  await user.page.locator("[data-property=inside-window]").getByText("at the shortest").click();
  await user.isAt(11, 11);
  await user.sees(".alarm", "i4 runs 24.7.1, but cluster version 24.8.1 allows 24.8 and 24.9");
  const outside = (what) => `⚠\u{fe0e} ${what}, outside the window`;
  assert.deepEqual(await user.row("i4"), [`${outside("running")}; ${outside("record")}`, "", ""]);
  await user.sees("#diagram .racing", "overtakes the plan");
  await user.hasVerdict("eventually-bumps", "holds");

  await user.page.locator(".witnesses").getByText("refusal").click();
  await user.sees(".sentence", "is refused (too-new)");
});

story("a flipped switch changes the verdict, and the downloaded spec has it", async (user) => {
  await user.explore("members=2");
  await user.hasVerdict("inside-window", "holds");
  await user.page.getByLabel("upper-bound").uncheck();
  await user.page.getByLabel("skew-check").uncheck();
  await user.sees("#origin", "upper-bound=false and skew-check=false");
  await user.hasVerdict("inside-window", "violated");
  const { path } = await user.downloads("Spec");
  user.run(1, "check", path, "--members", "1", "--property", "inside-window");

  await user.page.goBack();
  await user.page.goBack();
  await user.hasVerdict("inside-window", "holds");
  assert(await user.page.getByLabel("upper-bound").isChecked());
  await user.page.getByLabel("profile").selectOption("etcd-3.5");
  await user.hasVerdict("no-unasked-downgrade", "violated");
});

story("a loop is shown and goes round, and a stall is shown", async (user) => {
  await user.explore("members=1&bump-guard=revision");
  await user.clicks("10 at the shortest");
  await user.sees("#diagram .loop", "Steps 4 to 10 repeat for ever");
  await user.sees(".alarm", "bumps-despite-churn is violated");
  await user.clicks("Forward");
  await user.isAt(4, 10);
  await user.sees(".changes", "in the loop");

  await user.page.goto(`${user.url}#members=2&spares=0&version-source=polled`);
  await user.sees("#origin", "spares=0");
  await user.page.locator("#key-spares").fill("1");
  await user.page.keyboard.press("Enter");
  await user.sees("#origin", "members=2 and version-source");
  await user.page.getByRole("button", { name: "a stall after" }).click();
  await user.sees("#diagram .ending", "Stall");
  await user.sees(".alarm", "which is not running");
});

story("the page works during a check, and an abandoned check is cancelled", async (user) => {
  await user.explore("members=1", "--max-states", "4000000000");
  await user.hasVerdict("inside-window", "holds");
  await user.page.goto(`${user.url}#${LARGE}`);
  await user.sees("#origin", "members=9");
  assert.equal(await user.page.locator("#verdicts .holds").count(), 0);
  await user.sees("#checking", "states so far");
  await user.takes("i9", "Stop");
  await user.clicks("Nearest violation");
  await user.sees("#searching", "states so far");
  await user.clicks("Cancel");
  await user.page.locator("#searching").waitFor({ state: "hidden" });

  // Checks take turns, as do searches, so these end only if those have.
  await user.page.goto(`${user.url}#members=1&spares=0`);
  await user.sees(".extent", "1 member and 0 spares");
  await user.clicks("Nearest bump");
  await user.isAt(5, 5);
});

story("a spec that is too large ends as incomplete", async (user) => {
  await user.explore(LARGE, "--max-states", "20000");
  await user.sees(".extent", "Incomplete after 20,000 states");
  await user.hasVerdict("eventually-bumps", "incomplete");
  await user.hasVerdict("bumps-despite-churn", "incomplete");
  await user.hasVerdict("inside-window", "holds");
  await user.sees("#verdicts", "even on a looser design");
});

story("tabs that wait for their checks can still step", async (user) => {
  await user.explore(LARGE, "--max-states", "4000000000");
  await user.sees("#checking", "states so far");
  for (let tabs = 0; tabs < 6; tabs += 1) {
    user.page = await user.page.context().newPage();
    await user.page.goto(`${user.url}#${LARGE}&spares=0`);
    await user.sees("#checking", "Waiting");
  }
  await user.takes("i1", "Stop");
  await user.sees("#checking", "Waiting");
});

story("an edit changes only its own key, and a cluster that cannot upgrade is not green", async (user) => {
  await user.explore("members=1");
  const releases = user.page.getByLabel("releases");
  const setReleases = async (text) => {
    await releases.fill(text);
    await releases.press("Enter");
  };
  await user.page.getByLabel("upper-bound").uncheck();
  await user.sees("#origin", "upper-bound=false");
  await setReleases("2.1.0, 2.2.0");
  await user.sees("#origin", "releases=2.1.0, 2.2.0");
  await setReleases("2.0.0, 2.1.0, 2.2.0");
  await user.sees("#origin", "releases=2.0.0, 2.1.0, 2.2.0");
  await user.hasVerdict("inside-window", "violated");
  assert(!user.page.url().includes("bootstrap"));

  await setReleases("4.4.0, 5.0.0");
  await user.hasVerdict("eventually-bumps", "untested");
  await user.sees("#warnings", "If 5.0 is meant to follow 4.4");

  await user.page.getByLabel("bootstrap").selectOption("5.0.0");
  await user.sees("#origin", "bootstrap=5.0.0");
  await setReleases("4.4.0, 4.5.0");
  await user.sees("#problem", "bootstrap 5.0.0 is not one of the releases");
});

story("a fix is offered as a button, which mends the design and keeps the run", async (user) => {
  await user.explore("members=1&bump-guard=none");
  await user.page.click("[data-property=inside-window] button");
  await user.clicks("What would fix it?");
  await user.clicks("Close");
  await user.page.locator("#fixes").waitFor({ state: "hidden" });
  await user.clicks("What would fix it?");
  await user.page.locator("#fixes button", { hasText: 'bump-guard = "commit"' }).click();
  await user.hasVerdict("inside-window", "holds");
  await user.sees(".sentence", "no longer a version to move to");
  assert.equal(await user.page.locator("#fixes button").count(), 0);
});
