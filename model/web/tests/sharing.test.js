import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { EARLY_JOIN, story } from "./harness.js";

story("a link survives a reload, and a server that restarts with another spec", async (user) => {
  await user.explore("", "--profile", "etcd-3.5");
  await user.page.getByLabel("pins").selectOption("true");
  await user.takes("operator", "Pin 3.4.32");
  await user.takes("i2", "Stop");
  await user.takes("i2", "Roll back to flagged 3.4.32");
  await user.clicks("Back");
  await user.page.waitForURL(/at=2&/);
  await user.sees(".extent", "Searched");
  const frame = await user.page.innerHTML("#frame");

  await user.stopServer();
  await user.clicks("Forward");
  await user.sees("#problem", "does not answer");
  assert.match(user.complaints.pop(), /net::ERR_/);

  await user.serve("--profile", "picodata-24");
  await user.page.reload();
  await user.isAt(2, 3);
  assert.equal(await user.page.innerHTML("#frame"), frame);
  assert.equal(await user.page.getByLabel("pins").inputValue(), "true");
});

story("a dropped spec opens, and Copy link copies its address", async (user) => {
  await user.openBrowser({ permissions: ["clipboard-read", "clipboard-write"] });
  await user.explore("members=1");
  await user.sees("#origin", "members=1");
  const dataTransfer = await user.page.evaluateHandle(() => {
    const dropped = new DataTransfer();
    dropped.items.add(new File(["profile = 'etcd-3.5'"], "mine.toml"));
    return dropped;
  });
  await user.page.dispatchEvent("#frame", "drop", { dataTransfer });
  await user.sees("#origin", "etcd-3.5");
  await user.clicks("Copy link");
  await user.sees("#note", "is copied");
  const copied = await user.page.evaluate(() => navigator.clipboard.readText());
  assert.equal(copied, `${user.url}#v=3&profile=etcd-3.5`);
});

story("a link that no longer fits says which step fails", async (user) => {
  await user.explore(EARLY_JOIN.replace("request", "commit"));
  await user.sees("#misfit", "Step 2 of 9, check(i3), is not enabled");
  await user.clicks("HTML");
  await user.sees("#problem", "only part of the run");
  await user.clicks("Fit the run to this spec");
  await user.sees(".sentence", "is refused (too-old)");

  await user.page.goto(`${user.url}#steps=<img src=x onerror=alert(1)>`);
  await user.sees("#misfit", "<img src=x onerror=alert(1)>, is not a step of this spec");
  await user.page.goto(`${user.url}#profile=<b>etcd`);
  await user.sees("#problem", "unknown profile value <b>etcd");
  assert(await user.page.isHidden("#explorer"));
  await user.clicks("Start afresh");
  await user.sees(".sentence", "At first");
});

story("the trace, the diagram and the run download, and open again", async (user) => {
  await user.explore(EARLY_JOIN);
  const trace = await user.downloads("Trace");
  const diagram = await user.downloads("SVG");
  const run = await user.downloads("HTML");
  assert.match(run.path, /reference-modified-run.html$/);
  await user.clicks("Start over");
  await user.sees("#position", "No steps yet");
  await user.page.setInputFiles("#file", trace.path);
  await user.isAt(9, 9);

  await user.openBrowser();
  await user.stopServer();
  await user.page.goto(pathToFileURL(diagram.path).href);
  await user.sees(".racing", "crosses the bump");
  await user.page.goto(pathToFileURL(run.path).href);
  await user.sees(".alarm", "inside-window is violated");
  await user.page.keyboard.press("ArrowLeft");
  await user.isAt(8, 9);
  assert.equal((await user.row("i3"))[0], "⚠\u{fe0e} proposed, outside the window");
});

story("check --trace-out writes a page that needs no server, nor even scripts", async (user) => {
  const spec = "[cluster]\nmembers = 1\n[protocol]\nbump-guard = 'revision'";
  writeFileSync(join(user.dir, "<i>&.toml"), spec);
  user.run(1, "check", "<i>&.toml", "--shortest", "--trace-out", "out");
  const saved = pathToFileURL(join(user.dir, "out/<i>&-bumps-despite-churn.html")).href;
  await user.page.goto(saved);
  await user.sees("h1", "<i>&.toml: bumps-despite-churn");
  await user.clicks("Forward");
  await user.isAt(4, 10);

  await user.openBrowser({ javaScriptEnabled: false });
  await user.page.goto(saved);
  await user.sees(".alarm", "bumps-despite-churn is violated");
  await user.sees("#diagram .loop", "Steps 4 to 10");
});

story("a divergence opens with expected beside actual, and its link keeps them", async (user) => {
  cpSync("../../conformance/adapters/python", user.dir, { recursive: true });
  const gate = join(user.dir, "gate.py");
  const windowRule = "own == cluster or self.follows(own, cluster)";
  writeFileSync(gate, readFileSync(gate, "utf8").replace(windowRule, "True").replace('return "skew"', "pass"));
  writeFileSync(join(user.dir, "calm.toml"), "[environment]\nleader-changes = false\nlate-requests = 0");
  user.run(1, "conform", "calm.toml", "--adapter", "python3 adapter.py", "--trace-out", "out");

  await user.explore("", "--trace", "out/calm-wrongly-accepted.itf.json");
  await user.page.waitForURL(/divergence=/);
  await user.page.reload();
  await user.sees(".divergence", "(wrongly-accepted) was recorded for gate.py");
  const cells = await user.page.locator(".divergence .differs").first().locator("td").allTextContents();
  assert.deepEqual(cells, ["refused (too-new)", "not refused"]);
  await user.page.goto(pathToFileURL(join(user.dir, "out/calm-wrongly-accepted.html")).href);
  await user.sees(".divergence", "too-new");
});

story("an answer that comes just after Back does not overwrite the address", async (user) => {
  await user.explore("members=1");
  await user.page.getByLabel("upper-bound").uncheck();
  await user.sees("#origin", "upper-bound=false");
  // An answer may be written to the address for as long as the page knows of no new visit.
  const visitsKnown = await user.page.evaluate(async () => {
    const address = await import(new URL("address.js", globalThis.document.querySelector("script").src));
    return new Promise((resolve) => {
      globalThis.addEventListener("popstate", () => resolve(address.visits));
      globalThis.history.back();
    });
  });
  assert.equal(visitsKnown, 1);
});

story("an error in an opened file names the file and the line", async (user) => {
  await user.explore("members=1");
  await user.sees("#origin", "members=1");
  writeFileSync(join(user.dir, "mine.toml"), "[protocol]\n\nbump-gaurd = 'none'");
  await user.page.setInputFiles("#file", join(user.dir, "mine.toml"));
  await user.sees("#problem", "mine.toml: line 3: unknown");
});

story("an audited history shows its names, its lines, what was inferred and what was not explained", async (user) => {
  const lines = [
    { event: "begin", version: "1.0", members: { "db-1": "1.0", "db-2": "1.0" } },
    { event: "serving", member: "db-1", version: "1.1" },
    { event: "cluster-version", version: "1.1" },
  ];
  writeFileSync(join(user.dir, "h.jsonl"), lines.map((it) => JSON.stringify(it)).join("\n"));
  user.run(1, "audit", "h.jsonl", "--trace-out", "out");
  await user.explore("", "--trace", "out/h-unexplained.itf.json");
  await user.page.waitForURL(/audit=/);
  await user.page.reload();
  await user.sees(".sentence", "Line 2: The registry admits db-1");
  await user.sees("#diagram text", "Inferred: db-1 stops.");
  await user.sees("#frame .audit", "db-2 is still recorded at 1.0.0");
  assert.deepEqual(await user.row("db-2"), ["running; record", ""]);
  await user.sees("#scope", "The verdicts are not about this history");
  assert(!user.page.url().includes("pins="));
});
