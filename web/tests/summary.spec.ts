import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, HOSTILE, ROOT, test } from "./harness";

const HOT = `
    trace = Trace(names={"hot": {"name": "${HOSTILE}"}})
    trace.spend(600, "main hot", 600).spend(300, "main warm", 300)
    trace.spend(100, "[Truncated] cool", 100)`;

/* One thread holds a lock for 300 ms, while the other waits for it. */
const CONTENDED = `
    from test_threading_summary import Program
    trace = Program(2).runs(1, 0, 300, "hold")
    trace.waits(2, 0, 300, "Mutex queue", "main hold", at="take", blocker_thread=1)`;

test("the summary has the command line's verdict and figures", async ({ gui, page, context }) => {
  gui.write("hot", HOT);
  await gui.open({ r: "hot" });
  const verdict = page.getByRole("region", { name: "Verdict" });
  await expect(verdict).toContainText(`60.0% of the CPU time is in ${HOSTILE}, and 30.0% in warm.`);
  await expect(page.getByRole("region", { name: "CPU Time" })).toContainText("1.000s");
  const rows = page.getByRole("table", { name: "Top Hotspots" }).locator("tbody tr");
  await expect(rows).toHaveText([
    `${HOSTILE}app0.600s60.0%`,
    "warmapp0.300s30.0%",
    "coolapp0.100s10.0%",
  ]);
  await expect(page.locator("img")).toHaveCount(0);
  await expect(verdict).toContainText("10.0% of the stacks");
  await expect(page.getByRole("region", { name: "Trust" })).toContainText("10.0% of the stacks");

  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy as text" }).click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toBe(gui.attune("report", "summary", "-r", join(gui.folder, "hot")));

  await gui.open({ r: "hot", filter: "function=warm" });
  await expect(verdict).toContainText("100.0% of the CPU time is in warm.");
  await expect(page.getByRole("region", { name: "CPU Time" })).toContainText("0.300s");
});

test("findings link to their evidence, and titles explain themselves", async ({ gui, page }) => {
  gui.write("contended", CONTENDED);
  await gui.open({ r: "contended" });
  const stepOf = async (name: string) => {
    const href = await page.getByRole("link", { name }).getAttribute("href");
    return Object.fromEntries(new URLSearchParams(href?.slice(1)));
  };
  expect(await stepOf("Bottom-up by")).toMatchObject({
    view: "bottom-up",
    "group-by": "sync-object,blocker,function",
    metric: "Idle Core Time",
  });
  const { filter = "" } = await stepOf("Mutex queue");
  const [waited] = gui.report("hotspots", "-r", "contended", "-filter", filter);
  expect(waited).toMatchObject({ Function: "take", "Wait Time": 0.3 });
  await expect(page.getByRole("listitem", { name: "Busy Cores 1: 0.300s" })).toHaveAttribute(
    "data-band",
    "Poor",
  );

  await page
    .getByRole("region", { name: "Wait Time", exact: true })
    .getByLabel("Help")
    .first()
    .focus();
  await expect(page.getByRole("tooltip")).toContainText("threads were blocked");

  await page.getByRole("link", { name: "Bottom-up by" }).click();
  await page.getByRole("button", { name: "Held by" }).click();
  await expect(page.getByRole("region", { name: "Call stacks" })).toContainText("hold");

  /* The holder has none of the waiter's metric, so its source shows the usual one. */
  await page.getByRole("region", { name: "Call stacks" }).getByText("hold").first().click();
  await expect(page.getByLabel("Data of Interest", { exact: true })).toHaveValue("CPU Time");
  await page.goBack();
  await expect(page.getByRole("button", { name: "Held by", pressed: true })).toBeVisible();
});

test("two results are compared, swapped and parted", async ({ gui, page }) => {
  gui.write("old", `trace.spend(1000, "main solve", 1000)`);
  gui.write("new", `trace.spend(250, "main solve", 250)`);
  await gui.open({ r: "new" });
  await page.getByLabel("Baseline").selectOption("old");
  const total = page.getByRole("region", { name: "CPU Time" });
  await expect(total).toContainText("−75.0%");
  await expect(page.getByRole("row", { name: "solve" })).toContainText("1.000s0.250s−0.750s");
  await expect(page.getByLabel("Verdict", { exact: true })).toContainText("CPU Time fell by 75.0%");
  await page.getByRole("button", { name: "Swap" }).click();
  await expect(total).toContainText("+300.0%");
  await page.getByRole("button", { name: "Stop comparing" }).click();
  await expect(total).toContainText("Effective Time");
  await page.goBack();
  await expect(total).toContainText("+300.0%");
});

/** The first capitalized text in each call that adds a line, a table or a column. */
function titlesIn(folder: string): string[] {
  const adding =
    /\b(?:summary_add\w*|table_add_column|add_\w+|ATTRIBUTE)\([^;"]*"([A-Z9][^"%]*)"|\{COLUMN_\w+, \w+, "([^"]*)"/g;
  return readdirSync(join(ROOT, folder))
    .map((name) => readFileSync(join(ROOT, folder, name), "utf8"))
    .flatMap((source) => [...source.matchAll(adding)].map((match) => `${match[1] ?? match[2]}`));
}

test("every metric, column and line of the summary is in the glossary", async ({
  gui,
  request,
}) => {
  gui.write("contended", CONTENDED);
  const answer = await request.get(`${gui.address}api/result?r=contended`);
  const { metrics, glossary } = await answer.json();
  const titles = [
    ...metrics.map(({ title }: { title: string }) => title),
    ...[
      "analysis/summary",
      "analysis/threading",
      "analysis/heap",
      "analysis/io",
      "analysis/memory",
      "analysis/snapshot",
      "query/group",
    ].flatMap((folder) => titlesIn(`src/${folder}`)),
  ];
  expect(titles.length).toBeGreaterThan(150);
  const isKnown = (title: string) =>
    title
      .split(":")
      .some(
        (part, i, all) =>
          part in glossary && (i === all.length - 1 || all[0]?.startsWith("Hardware")),
      );
  expect(titles.filter((title) => !isKnown(title))).toEqual([]);
});
