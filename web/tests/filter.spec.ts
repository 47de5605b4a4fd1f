import { spawnSync } from "node:child_process";
import type { Page } from "@playwright/test";
import { ATTUNE, expect, test, type Gui } from "./harness";

const ODD = "a,b=c!= <img src=x onerror=alert(1)>";

const CROWD = `
    trace.add("property", key="waits", value="switches")
    trace.add("property", key="call-stack-mode", value="user-only")
    trace.add("thread", id=2, process=1, tid=101, name="${ODD}")
    trace.spend(500, "main solve+dot", samples=50)
    trace.spend(300, "work libc!memcpy", samples=30, thread=2)
    trace.wait(100, "main", on="lock")
    trace.wait(300, "work", on="lock", thread=2)
    for i in range(2000):
        trace.add("thread", id=3 + i, process=1, tid=1000 + i, name=f"pool{i}")
        trace.spend(0.1, "idle", thread=3 + i)`;

/** The bar says what the command line says of the same filters. */
async function expectKept(gui: Gui, ...options: string[]) {
  const words = ["report", "hotspots", "-r", "run", ...options];
  const { stderr } = spawnSync(ATTUNE, words, { cwd: gui.folder, encoding: "utf8" });
  const said = stderr.match(/The filters keep.*/g) ?? [];
  expect(said).toHaveLength(2);
  await expect(gui.page.getByLabel("What the filters keep")).toHaveAttribute(
    "title",
    said
      .join("\n")
      .replace("CPU time", "CPU Time")
      .replace("wait time", "Wait Time")
      .replace(" 0s", " 0.000s"),
  );
}

const menu = (page: Page, name: string) =>
  page.getByRole("region", { name: "Filters" }).getByRole("button", { name: RegExp(`^${name}`) });

test("threads are chosen among thousands, in or out, with a range of time", async ({
  gui,
  page,
}) => {
  gui.write("run", CROWD);
  await gui.open({ r: "run", view: "caller-callee", filter: "function-stack!=solve" });
  await expect(menu(page, "Task")).toHaveCount(0);
  await menu(page, "More").click();
  await expect(page.getByRole("checkbox", { name: "lock 0.400s 100.0%" })).toBeVisible();
  await page.keyboard.press("Escape");
  await menu(page, "Thread").click();
  const panel = page.getByRole("dialog", { name: "Thread" });
  await expect(panel.getByRole("checkbox")).toHaveCount(100);
  await expect(panel).toContainText("the largest 100 of 2,002");
  await panel.getByRole("checkbox", { name: `${ODD} (TID: 101) 0.300s 60.0%` }).check();
  await panel.getByRole("searchbox").fill("POOL1999");
  await panel.getByRole("checkbox", { name: "pool1999" }).check();
  const threads = (sign: string) =>
    [`${ODD} (TID: 101)`, "pool1999 (TID: 2999)"].flatMap((name) => [
      "-filter",
      `thread${sign}${name}`,
    ]);
  await expectKept(gui, "-filter", "function-stack!=solve", ...threads("="));
  await expect(page.locator("img")).toHaveCount(0);

  await panel.getByRole("button", { name: "Leave out" }).click();
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Remove the filter function-stack!=solve" }).click();
  await expectKept(gui, ...threads("!="));

  await menu(page, "Time").click();
  await page.getByLabel("From").fill("0.25");
  await page.getByLabel("to", { exact: true }).fill("0.2");
  await expect(page.getByRole("button", { name: "Apply" })).toBeDisabled();
  await page.getByLabel("to", { exact: true }).fill("0.85");
  await page.keyboard.press("Enter");
  await expectKept(gui, ...threads("!="), "-time-filter", "0.25:0.85");
  await page.getByRole("button", { name: "Clear all" }).click();
  await expect(page.getByLabel("What the filters keep")).toHaveCount(0);
});

test("modes start as the result's own, and a filter that leaves nothing says so", async ({
  gui,
  page,
}) => {
  gui.write("run", CROWD);
  await gui.open({ r: "run", view: "caller-callee", filter: "module=libc" });
  await expect(page.getByRole("alert")).toContainText("No sample has the value of the filter");
  await menu(page, "Modes").click();
  await expect(page.getByRole("radio", { name: "Your code only default" })).toBeChecked();
  await page.getByRole("radio", { name: "All frames" }).check();
  await expectKept(gui, "-filter", "module=libc", "-call-stack-mode", "all");
  await expect(page.getByRole("alert")).toHaveCount(0);

  await gui.open({ r: "run", view: "caller-callee", "time-filter": "9:" });
  await expect(page.getByRole("alert")).toContainText("outside the run");
  await gui.open({ r: "run", view: "caller-callee", filter: "nonsense=1" });
  await page.getByRole("button", { name: "Remove the filter nonsense=1" }).click();
  await expect(page.getByRole("rowheader", { name: "solve" }).first()).toBeVisible();
});
