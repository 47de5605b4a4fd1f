import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { expect, test, type Gui } from "./harness";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>";

const SOLVER = `
    trace.names = {"odd": {"name": "${HOSTILE}"}}
    trace.add("property", key="waits", value="switches")
    trace.add("thread", id=2, process=1, tid=101, name="<!--worker")
    trace.spend(500, "main:1 solve:2", samples=50)
    trace.spend(300, "work:3 odd:4", samples=30, thread=2)
    trace.spend(200, "main:1 odd:4", samples=20)
    trace.wait(100, "main:1 solve:2", on="lock")
    trace.wait(700, "work:3", on="lock", thread=2)
    trace.add("source_file", id=1, path="/nowhere/app.c", state=1, text="a\\nformula(); </script>\\nc\\nd")`;

/** Returns a function that goes to a place in the file. */
function exportPage(gui: Gui, ...options: string[]) {
  gui.attune("export", "html", "-r", "run", "-o", "run.html", ...options);
  const address = pathToFileURL(join(gui.folder, "run.html"));
  return (place: Record<string, string>) =>
    gui.page.goto(`${address}#${new URLSearchParams(place)}`);
}

const tab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
const row = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: page.getByRole("rowheader", { name, exact: true }) });

async function expectHotspots(gui: Gui, metric: string, ...options: string[]) {
  const lines = gui.report("hotspots", "-r", "run", ...options).filter((line) => line[metric]);
  expect(lines.length).toBeGreaterThan(0);
  for (const line of lines)
    await expect(row(gui.page, `${line.Function}`).locator(".leading .grid-value")).toHaveText(
      `${Number(line[metric]).toFixed(3)}s`,
    );
}

test("the file has the command line's numbers, and names stay text", async ({ gui, page }) => {
  gui.write("run", SOLVER);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await exportPage(gui)({});
  await expect(page.getByRole("main")).toContainText(HOSTILE);
  await tab(page, "Bottom-up");
  await expectHotspots(gui, "CPU Time");
  await expect(page.getByRole("button", { name: "<!--worker 101" })).toBeVisible();
  await page.getByLabel("Data of Interest", { exact: true }).selectOption("Wait Time");
  await expectHotspots(gui, "Wait Time");
  await page.getByLabel("Data of Interest", { exact: true }).selectOption("CPU Time");
  await page.getByRole("button", { name: "Wait Time", exact: true }).click();
  await expect(page.getByRole("rowheader").first()).toHaveText("work");
  await row(page, HOSTILE).locator(".grid-twisty").click();
  await expect(row(page, "main")).toContainText("0.200s");
  await page.getByLabel("Group by").selectOption("thread,function");
  await expect(row(page, "<!--worker (TID: 101)")).toContainText("0.300s30.0%");
  await tab(page, "Top-down");
  await expect(row(page, "main")).toContainText("0.700s70.0%");
  await tab(page, "Caller/Callee");
  await expect(page.getByRole("treegrid", { name: "Callees" })).toContainText("solve");
  await tab(page, "Flame Graph");
  await page.getByLabel("Search functions").fill("img");
  await expect(page.getByLabel("Matched")).toContainText("50.0% (0.500s)");
  await expect(page.locator("img")).toHaveCount(0);
  expect(requests).toHaveLength(1);
  expect(
    await page.evaluate(() =>
      fetch("data:,x").then(
        () => "loaded",
        () => "refused",
      ),
    ),
  ).toBe("refused");
});

test("what needs the server says so, and changes no number", async ({ gui, page }) => {
  gui.write("run", SOLVER);
  const open = exportPage(gui);
  await open({ view: "bottom-up" });
  await row(page, "solve").click({ button: "right" });
  await page.getByRole("menuitem", { name: "Filter out by selection" }).click();
  await expect(page.getByRole("alert")).toContainText("cannot filter");
  await expect(page.getByRole("region", { name: "Filters" })).toContainText("The whole run");
  await expectHotspots(gui, "CPU Time");
  await open({ view: "flame-graph", "flame-zoom": "work" });
  await expect(page.getByLabel("Selected frame")).toContainText("work: total 0.300s");
  await open({ view: "flame-graph", metric: "Wait Count" });
  await expect(page.getByRole("main")).toContainText("only by CPU Time, Wait Time");
  await open({ view: "source" });
  await expect(page.getByRole("main")).toContainText("no source text");
});

test("a filtered file says so, and has source on request", async ({ gui, page }) => {
  gui.write("run", SOLVER);
  const options = ["-filter", "thread=app", "-time-filter", "0.1:0.9"];
  await exportPage(gui, "-with-source", ...options)({ view: "bottom-up" });
  await expect(page.getByRole("region", { name: "Filters" })).toContainText(
    /A filtered part.*app.*0.1–0.9s.*50.0% of CPU Time/,
  );
  await expectHotspots(gui, "CPU Time", ...options);
  await expect(page.locator(".timeline button.label")).toHaveText([/app/]);
  await row(page, "solve").dblclick();
  await expect(page.getByRole("row", { name: "formula(); </script>" })).toContainText("0.400s");
});

test("rows that are left out are counted, and are in the totals", async ({ gui, page }) => {
  gui.write(
    "run",
    `
    trace.spend(3000, "main big")
    for i in range(7000):
        trace.spend(1, f"main small{i}")`,
  );
  await exportPage(gui)({ view: "bottom-up" });
  await expect(row(page, "big")).toContainText("3.000s30.0%");
  await expect(page.getByText("1,002 smaller rows are not in this file")).toBeVisible();
  await tab(page, "Top-down");
  await expect(row(page, "main")).toContainText("1,003 below, not in this file10.000s100.0%");
});
