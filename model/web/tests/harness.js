// Runs the real binary, named by SKEWGATE, and Chromium, found on the PATH or named by CHROMIUM.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { chromium } from "playwright-core";

const SKEWGATE = resolve(process.env.SKEWGATE ?? "../../target/release/skewgate");
const PATIENCE = Number(process.env.PATIENCE ?? 120_000);

/** A join that is judged before a bump, and applied after it. */
export const EARLY_JOIN =
  "members=2&join-check=request&steps=start:i3:24.7.1,check:i3,stop:i1,start:i1:24.8.1," +
  "commit:i1,expel:i2,plan:24.8.1,commit-plan,commit:i3";

let browser;

before(async () => {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const paths = process.env.PATH.split(delimiter).flatMap((dir) => names.map((it) => join(dir, it)));
  const executablePath = process.env.CHROMIUM ?? paths.find(existsSync);
  assert(executablePath, "install Chromium, or name it in CHROMIUM");
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(() => browser?.close());

/** One user, with a directory, a browser profile and at most one server. */
class User {
  dir = mkdtempSync(join(tmpdir(), "skewgate-"));
  /** What the console has complained of, and every request that left the explorer. */
  complaints = [];

  async openBrowser(options) {
    await this.page?.context().close();
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    context.setDefaultTimeout(PATIENCE);
    context.on("weberror", (it) => this.complaints.push(it.error().stack));
    context.on("console", (it) => {
      if (["error", "warning"].includes(it.type())) this.complaints.push(it.text());
    });
    context.on("request", (it) => {
      const isOwn = [this.url, "file:", "blob:"].some((start) => it.url().startsWith(start));
      if (!isOwn) this.complaints.push(`fetched ${it.url()}`);
    });
    this.page = await context.newPage();
  }

  /** Starts the server, on the port that it had before if it had one. */
  async serve(...flags) {
    const listen = this.url ? new URL(this.url).host : "0";
    const stdio = ["ignore", "pipe", "ignore"];
    this.server = spawn(SKEWGATE, ["explore", "--listen", listen, ...flags], { cwd: this.dir, stdio });
    const lines = createInterface({ input: this.server.stdout })[Symbol.asyncIterator]();
    this.url = (await lines.next()).value;
    assert(this.url, "the explorer did not start");
  }

  async stopServer() {
    if (this.server?.kill()) await once(this.server, "exit");
  }

  async explore(link, ...flags) {
    await this.serve(...flags);
    await this.page.goto(`${this.url}#${link}`);
  }

  /** Runs another subcommand, which must end with this exit code. */
  run(code, ...words) {
    const { status, stdout, stderr } = spawnSync(SKEWGATE, words, { cwd: this.dir, encoding: "utf8" });
    assert.equal(status, code, stdout + stderr);
  }

  /** Waits until something that `selector` matches shows `text`. */
  sees(selector, text) {
    return this.page.locator(selector).filter({ hasText: text, visible: true }).first().waitFor();
  }

  isAt(at, last) {
    return this.sees("#position", `Step ${at} of ${last}`);
  }

  clicks(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /** Clicks a step, and waits until it is taken. */
  async takes(actor, label) {
    const position = await this.page.textContent("#position");
    await this.page.getByRole("group", { name: actor }).getByText(label, { exact: true }).click();
    await this.page.locator("#position").filter({ hasNotText: position }).waitFor();
  }

  /** Types over a field's text, and leaves the focus there. */
  async types(key, text) {
    await this.field(key).fill(text);
    await this.field(key).press("Enter");
  }

  field(key) {
    return this.page.getByLabel(key, { exact: true });
  }

  /** Whether an element's whole height is in view. */
  canSee(selector) {
    return this.page.locator(selector).first().evaluate(
      (element) =>
        new Promise((resolve) => {
          const report = ([entry]) => resolve(entry.intersectionRect.height > entry.boundingClientRect.height - 2);
          new globalThis.IntersectionObserver(report).observe(element);
        }),
    );
  }

  hasVerdict(property, verdict) {
    return this.sees(`[data-property=${property}].${verdict}`, verdict);
  }

  /** The text of each cell in one row of the picture. */
  async row(name) {
    const cells = this.page.locator(`[data-row=${name}]:visible td`);
    const chips = async (cell) => (await cell.locator("span.chip").allTextContents()).join("; ");
    return Promise.all((await cells.all()).map(chips));
  }

  async downloads(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.clicks(button)]);
    const path = join(this.dir, download.suggestedFilename());
    await download.saveAs(path);
    return { path, text: readFileSync(path, "utf8") };
  }
}

/** A test that also fails on any complaint. */
export function story(name, body) {
  test(name, async () => {
    const user = new User();
    try {
      await user.openBrowser();
      await body(user);
      assert.deepEqual(user.complaints, []);
    } finally {
      await user.page?.context().close();
      await user.stopServer();
      rmSync(user.dir, { recursive: true });
    }
  });
}
