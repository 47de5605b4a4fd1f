import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { quote, split } from "../src/configure/words";
import { ATTUNE, expect, ROOT, test } from "./harness";

const MARKUP = "<img src=x onerror=alert(1)>";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });
const chooseHotspots = (page: Page) => page.getByRole("radio", { name: /^hotspots/ }).check();

test("from an empty project to the hot line of the matrix sample", async ({ gui, page }) => {
  await gui.open();
  await page.getByRole("link", { name: "Try the matrix sample" }).click();
  await expect(field(page, "Command line")).toContainText("collect performance-snapshot");
  await chooseHotspots(page);
  await button(page, "Start").click();

  const hottest = page.getByRole("table", { name: "Top Hotspots" }).getByRole("row").nth(1);
  await expect(hottest).toContainText("multiply_naive", { timeout: 90_000 });
  const time = `${Number(gui.report("hotspots", "-r", "r000hs")[0]?.["CPU Time"]).toFixed(3)}s`;
  await expect(hottest).toContainText(time);

  await page.getByRole("navigation", { name: "Views" }).getByText("Bottom-up").click();
  const row = page.getByRole("treegrid").getByRole("row").nth(1);
  await expect(row.getByRole("rowheader")).toHaveAccessibleName("multiply_naive");
  await expect(row).toContainText(time);

  await row.getByRole("gridcell").first().dblclick();
  const [hot] = gui.report("hotspots", "-r", "r000hs", "-group-by", "source-line");
  const text = readFileSync(join(ROOT, "samples/matrix/scalar.c"), "utf8").split("\n");
  const line = page.getByRole("grid", { name: "Source" }).getByRole("row", { selected: true });
  await expect(line.getByRole("rowheader")).toHaveText(`${hot?.["Source Line"]}`);
  await expect(line).toContainText(`${text[Number(hot?.["Source Line"]) - 1]}`);
  await expect(line).toContainText(`${Number(hot?.["CPU Time"]).toFixed(3)}s`);
});

test("a collection is configured, steered and remembered", async ({ gui, page }) => {
  await gui.open({ view: "configure" });
  await expect(button(page, "Start")).toBeDisabled();
  await chooseHotspots(page);
  await field(page, "Program").fill("./missing");
  await field(page, "sampling-interval").fill("5000");
  await expect(button(page, "Start")).toBeDisabled();
  await field(page, "sampling-interval").fill("2");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("./missing");

  await field(page, "Program").fill("sh");
  await field(page, "Environment").fill("WORD=it's $HOME");
  await field(page, "Arguments").fill(
    `-c 'echo "$WORD$0"; until [ -e go ]; do sleep 0.05; done' "${MARKUP}"`,
  );
  await button(page, "Start paused").click();
  await expect(page.getByRole("log")).toContainText(`it's $HOME${MARKUP}`);
  await button(page, "Resume").click();
  await expect(page.getByRole("status")).toContainText("Recording r000hs");
  await expect(page.getByRole("list", { name: "Results" })).toContainText("recording");
  const command = await field(page, "Command line").innerText();
  await button(page, "Stop").click();
  await expect(page).toHaveURL(/#r=r000hs&view=summary$/);

  await page.getByRole("link", { name: "New analysis" }).click();
  await button(page, "End the program").click();
  await expect(page.getByRole("status")).toContainText("status 130");
  await expect
    .poll(() => readFileSync(join(gui.folder, ".attune-settings.json"), "utf8"))
    .toContain("go ]");
  await page.reload();
  await expect(field(page, "Command line")).toHaveText(command);

  writeFileSync(join(gui.folder, "go"), "");
  const output = execFileSync("sh", ["-c", command.replace("attune", quote(ATTUNE))], {
    cwd: gui.folder,
    stdio: "pipe",
  });
  expect(output.toString()).toBe(`it's $HOME${MARKUP}\n`);
  expect(existsSync(join(gui.folder, "r001hs"))).toBe(true);
});

test("a snapshot's recommendation fills in the form, and starts nothing", async ({ gui, page }) => {
  const target = ["sh", "-c", "sleep 0.3; : >> ran", "", `it's ${MARKUP}`];
  gui.attune("collect", "performance-snapshot", "-no-agent", "--", ...target);
  rmSync(join(gui.folder, "ran"));
  await gui.open();
  await page.getByRole("link", { name: "Configure threading" }).click();
  await expect(field(page, "Command line")).toHaveText(
    `attune collect threading -no-agent -- ${target.map(quote).join(" ")}`,
  );
  expect(existsSync(join(gui.folder, "r001tr"))).toBe(false);
  expect(existsSync(join(gui.folder, "ran"))).toBe(false);
  await button(page, "Start").click();
  await expect(page).toHaveURL(/#r=r001tr&view=summary$/, { timeout: 60_000 });
  expect(existsSync(join(gui.folder, "ran"))).toBe(true);
});

test("the navigator opens, compares and follows the folder", async ({ gui, page }) => {
  const write = (name: string, start: number, hottest: string) =>
    gui.write(
      name,
      `
    trace.add("property", key="program", value="${MARKUP}")
    trace.add("property", key="start-time-ns", value="${start}000000000")
    trace.spend(${start}, "${hottest}")`,
    );
  write(MARKUP, 100, "older");
  write("new", 200, "newer");
  await gui.open();
  await expect(page.getByRole("main")).toContainText("newer");
  await button(page, "Show the results").click();
  const rows = page.getByRole("list", { name: "Results" }).getByRole("link");
  await expect(rows).toContainText([`new0.200s${MARKUP}`, `${MARKUP}0.100s`]);

  rmSync(join(gui.folder, "new"), { recursive: true });
  write("new", 300, "replaced");
  await expect(page.getByRole("main")).toContainText("replaced");
  await button(page, `Compare with ${MARKUP}`).click();
  await expect(page).toHaveURL(/baseline=%3Cimg/);
  await rows.nth(1).click();
  await expect(page.getByRole("main")).toContainText("older");
  await expect(page.locator("img")).toHaveCount(0);
});

test("words are split and quoted as a shell does it", () => {
  const shell = (text: string) =>
    execFileSync("sh", ["-c", `printf '%s\\0' ${text}`], { encoding: "utf8" })
      .split("\0")
      .slice(0, -1);
  for (const text of [`a  'b c' "d e"`, `'' a""b\\ c`, `"\\"\\\\\\$\\n" '\\'`, `it\\'s é`])
    expect(split(text)).toEqual(shell(text));
  const words = ["", "a b", "'", '"', "$HOME", "*", "~", "\\", "a\nb", "`id`", "x=1;"];
  expect(shell(words.map(quote).join(" "))).toEqual(words);
  expect(split(words.map(quote).join(" "))).toEqual(words);
  for (const text of ["'open", 'a "b', "a\\"]) expect(split(text)).toBeUndefined();
});
