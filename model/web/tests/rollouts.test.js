import assert from "node:assert/strict";

import { story } from "./harness.js";

story("a rollout is typed in, followed, and shared", async (user) => {
  await user.explore("releases=1.0.0,1.1.0&spares=0");
  await user.types("rollout.steps", "roll to 1.1.0, wait 1.1.0");
  await user.hasVerdict("rollout-finishes", "holds");
  await user.sees(".runbook [aria-current]", "roll to 1.1.0");

  await user.takes("rollout", "Take i2");
  assert.deepEqual(await user.row("i2"), ["record", "installed"]);
  // The gate is shut, and a supervisor starts only what is installed.
  assert.equal(await user.page.getByRole("group", { name: "rollout" }).getByRole("button").count(), 0);
  assert.deepEqual(await user.page.getByRole("group", { name: "i2" }).locator("button b").allTextContents(), ["Upgrade to 1.1.0"]);

  await user.field("rollout.gate").selectOption("started");
  await user.hasVerdict("keeps-quorum", "violated");
  await user.clicks("Nearest violation");
  await user.sees("#frame .alarm", "while i2 is still starting, so 1 of 3 voters serves");
  await user.page.reload();
  await user.sees("#frame .alarm", "keeps-quorum is violated");

  await user.clicks("a run that finishes");
  await user.sees(".runbook [aria-current]", "finished");
});
