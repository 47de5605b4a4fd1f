import type { Page } from "@playwright/test";
import type { Row, Rows } from "../src/grid/answer";
import { arrange, type Arrangement } from "../src/grid/whole";
import { expect, test, type Gui } from "./harness";

type Line = Record<string, string | number | null>;

/** Recursion, inlining, two threads, waits, tasks and counted calls, from a seed. */
const tangle = (seed: number) => `
    import random
    random.seed(${seed})
    trace.add("property", key="waits", value="switches")
    trace.add("thread", id=2, process=1, tid=101, name="worker")
    frames = ["a:1", "a:2", "b:3", "c:4+a:5", "lib!d:6", "libc!e", "only${seed}:7"]
    stack = lambda: " ".join(["main"] + random.choices(frames, k=random.randrange(6)))
    for id, name in enumerate(["load", "draw", "empty"], 1):
        trace.add("topic", id=id, kind=1, domain="app", name=name)
    for i in range(150):
        begin, thread = trace.time_ns, 1 + i % 2
        trace.spend(random.randrange(1, 900), stack(), samples=random.randrange(1, 9), thread=thread)
        trace.wait(random.randrange(1, 90), stack(), on=f"m{i % 3}", blocker=stack(), thread=thread)
        if i % 3:
            trace.add("interval", topic=i % 3, thread=thread, end_ns=trace.time_ns, duration_ns=trace.time_ns - begin)
    trace.time_ns += 10**7
    trace.add("interval", topic=3, thread=1, end_ns=trace.time_ns, duration_ns=10**6)
    for id, name in enumerate(["b:3", "unsampled"], 1):
        trace.add("counted", id=id, stack=trace.stack(name))
        trace.add("calls", end_ns=10**9, duration_ns=10**9, counted=id, thread=id, count=70 * id)`;

async function ask(gui: Gui, parameters: Record<string, string | undefined>): Promise<Rows> {
  const given = Object.entries({ r: "one", ...parameters }).filter(([, value]) => value);
  const query = new URLSearchParams(given as string[][]);
  return (await fetch(`${gui.address}api/grid?${query}`)).json();
}

function lineOf({ columns }: Rows, row: Row): Line {
  return Object.fromEntries(columns.map(({ title }, i) => [title, row.cells[i] ?? null]));
}

function pathOf({ rows }: Rows, row: Row | undefined): string[] {
  const names = [];
  for (; row; row = rows[row.parent]) names.unshift(row.name);
  return names;
}

const WHOLE = { whole: "100000" };

test("the numbers are those of the command line", async ({ gui }) => {
  gui.write("one", tangle(1));
  gui.write("two", tangle(2));

  const keys = {
    function: ["Function"],
    "thread,function": ["Thread", "Function"],
    "module,function": ["Module", "Function"],
    "source-line": ["Source File", "Source Line"],
    "sync-object,blocker": ["Sync Object", "Blocker"],
    "thread,task": ["Thread", "Task Type"],
    thread: ["Thread"],
    task: ["Task Type"],
  };
  const seen = new Set<string>();
  for (const [list, titles] of Object.entries(keys)) {
    for (const filter of [undefined, "function-stack=b"]) {
      const grid = await ask(gui, { "group-by": list, filter, ...WHOLE });
      const rows = grid.rows.filter(({ depth }) => depth === list.split(",").length - 1);
      const lines = new Map(rows.map((row) => [pathOf(grid, row).join(":"), lineOf(grid, row)]));
      const report = gui.report(
        "hotspots",
        "-r",
        "one",
        "-group-by",
        list,
        ...(filter ? ["-filter", filter] : []),
      );
      expect(rows.length, list).toBe(report.length);
      for (const line of report) {
        const own = lines.get(titles.map((title) => line[title] ?? "[Unknown]").join(":"));
        for (const { title } of grid.columns.filter(
          ({ kind, title }) => kind !== "detail" && title in line,
        )) {
          expect(own?.[title], `${title} by ${list}`).toBe(line[title]);
          seen.add(title);
        }
      }
    }
  }
  expect([...seen]).toEqual(
    expect.arrayContaining(["CPU Time", "Wait Count", "Task Time", "Call Count", "Lifetime"]),
  );

  const tree = await ask(gui, { rows: "callees", ...WHOLE });
  const brief = (name: unknown, line: Line) =>
    [name, line["CPU Time:Total"], line["CPU Time:Self"], line["Wait Time:Total"]].join();
  const flatten = (lines: Line[]): Line[] =>
    lines.flatMap((line) => [line, ...flatten((line.children ?? []) as Line[])]);
  const topDown = flatten(gui.report("top-down", "-r", "one", "-show-as", "values"));
  expect(tree.rows.map((row) => brief(row.name, lineOf(tree, row))).sort()).toEqual(
    topDown.map((line) => brief(line["Function Stack"], line)).sort(),
  );

  /* Each function's callers, itself and its callees. */
  const arcs = [];
  const functions = await ask(gui, { rows: "functions" });
  for (const row of functions.rows) {
    const tell = (grid: Rows, other: Row) => {
      const line = lineOf(grid, other);
      return [other.name, Number(line["CPU Time:Total"]).toFixed(6), line["CPU Time:Self"]].join();
    };
    arcs.push(tell(functions, row));
    for (const rows of ["callers", "callees"]) {
      const grid = await ask(gui, { rows, focus: row.thing });
      arcs.push(...grid.rows.slice(1).map((other) => tell(grid, other)));
    }
  }
  const gprof = gui.report("gprof-cc", "-r", "one").map((line) => {
    const self = Number(line["CPU Time:Self"]);
    return [line.Name, (self + Number(line["CPU Time:Children"])).toFixed(6), self].join();
  });
  expect(arcs.sort()).toEqual(gprof.sort());

  const compared = await ask(gui, { r: "two", baseline: "one" });
  const changes = compared.rows.map((row) => {
    const line = lineOf(compared, row);
    return [
      row.name,
      line["Baseline:CPU Time"],
      line["CPU Time"],
      -Number(line["Change:CPU Time"]),
      row.isNoise,
    ];
  });
  const differences = gui
    .report("hotspots", "-r", "one", "-r", "two", "-column", "CPU Time,Verdict")
    .map((line) => [
      line.Function,
      ...["Result 1", "Result 2", "Difference"].map((side) => line[`${side}:CPU Time`]),
      line.Verdict === "noise",
    ]);
  expect(changes).toEqual(differences);
  expect(new Set(changes.map((change) => change[4])).size).toBe(2);
});

test("a whole answer sorts, searches and opens as the server does", async ({ gui }) => {
  gui.write("one", tangle(1));
  for (const subject of [{ "group-by": "module,function" }, { rows: "callees" }]) {
    const whole = await ask(gui, { ...subject, ...WHOLE });
    const open = whole.rows
      .filter(({ depth }) => depth < 3)
      .map(({ key }) => key)
      .join(".");
    const arrangements: Arrangement[] = [
      {},
      { search: "ONLY" },
      { open, "sort-asc": "Name" },
      { open, "sort-asc": whole.columns[0]?.title, search: "d" },
      { open: "0", hot: whole.rows[0]?.key },
    ];
    for (const asked of arrangements) {
      const served = await ask(gui, { ...subject, ...asked, count: "1000" });
      const arranged = arrange(whole, asked, "rows" in subject);
      const brief = ({ rows, selected }: Rows) => [
        selected,
        ...rows.map(({ key, parent, isOpen }) => [key, parent, isOpen].join()),
      ];
      expect(brief(arranged), JSON.stringify(asked)).toEqual(brief(served));
    }
    const pruned = await ask(gui, { ...subject, whole: "10" });
    expect(pruned.rows.map(({ key }) => key)).toHaveLength(10);
    expect({ ...pruned.rows[0], omitted: undefined }).toEqual(whole.rows[0]);
  }
});

const EVIL = "<img src=x onerror=alert(1)>";

const PROGRAM = `
    trace.names["evil"] = {"name": ${JSON.stringify(EVIL)}}
    trace.spend(500, "main solve dot").spend(300, "main check dot").spend(200, "main evil")
    for i in range(400):
        trace.spend(0.1 - i / 10000, f"main setup small{i}")
    trace.spend(0.001, " ".join(["main"] + [f"deep{i}" for i in range(200)]))`;

const names = (page: Page, grid: string) =>
  page.getByRole("treegrid", { name: grid }).getByRole("rowheader");
const selected = (page: Page) => page.getByRole("row", { selected: true }).getByRole("rowheader");

test("Bottom-up follows the keys, the mouse and the URL", async ({ gui, page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  gui.write("one", PROGRAM);
  await gui.open({ r: "one", view: "bottom-up" });
  const rows = names(page, "Function / Call Stack");
  await expect(rows.nth(1)).toHaveText(EVIL);
  await expect(page.locator("img")).toHaveCount(0);
  expect(await rows.count()).toBeLessThan(50);

  await rows.first().click();
  await page.keyboard.press("ArrowRight");
  await expect(rows.nth(2)).toHaveText("check");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Shift+ArrowDown");
  await page.keyboard.press("Control+c");
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toMatch(/\tCPU Time\t.*\nsolve\t0.500s\t.*\ncheck\t0.300s\t.*\n$/);
  await expect(page.getByRole("region", { name: "Call stacks" })).toContainText("0.300s of 0.300s");
  await page.reload();
  await expect(selected(page)).toHaveText("check");

  await selected(page).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Filter out by selection" }).click();
  await expect(rows.nth(2)).toHaveText(EVIL);
  await expect(rows.nth(1)).toHaveText("solve");
  await page.goBack();
  await expect(rows.nth(2)).toHaveText("check");

  await rows.first().click();
  await page.keyboard.press("End");
  await expect(selected(page)).toHaveText("deep199");
  await page.getByRole("button", { name: "CPU Time", exact: true }).click();
  await expect(rows.first()).toHaveText("deep199");
  await page.getByRole("searchbox", { name: "Search by name" }).fill("SMALL39");
  await expect(rows).toHaveCount(11);
  await rows.first().dblclick();
  await expect(page).toHaveURL(/source-object=function%3Dsmall399.*view=source/);
});

test("the trees open along the hot path, and the focus moves", async ({ gui, page }) => {
  gui.write("one", PROGRAM);
  await gui.open({ r: "one", view: "top-down" });
  const rows = names(page, "Function Stack");
  await expect(rows).toHaveText(["Total", "main", "solve", "dot", "check", EVIL, "setup", "deep0"]);
  await rows.last().click();
  await page.keyboard.press("*");
  await expect(selected(page)).toHaveText("deep199");
  await expect(selected(page).getByText("deep199")).toBeInViewport({ ratio: 1 });

  await gui.open({ r: "one", view: "caller-callee", focus: "dot" });
  await expect(names(page, "Callers")).toHaveText(["dot", "solve", "check"]);
  await names(page, "Callers").last().dblclick();
  await expect(names(page, "Callees")).toHaveText(["check", "dot"]);
});

test("a star orders the rows, and a comparison says what it lacks", async ({ gui, page }) => {
  gui.write(
    "old",
    `trace.spend(900, "main solve", samples=900).spend(100, "main read", samples=100)`,
  );
  gui.write(
    "new",
    `
    trace.add("property", key="waits", value="switches")
    trace.spend(400, "main solve", samples=400).spend(101, "main read", samples=101)
    trace.wait(700, "main read")`,
  );
  await gui.open({ r: "new", baseline: "old", view: "bottom-up" });
  const rows = page.getByRole("treegrid").getByRole("row");
  await expect(rows.nth(1)).toContainText(
    "solve0.900s0.400s−0.500s−55.6%unavailable0.000sunavailable",
  );
  await expect(rows.nth(2)).toContainText("+0.001snoise");

  await page.getByRole("button", { name: "Stop comparing" }).click();
  await page.getByRole("button", { name: "Make Wait Time the Data of Interest" }).click();
  await expect(rows.nth(1)).toContainText("read0.700s100.0%0.101s");
  await page.getByRole("button", { name: "Parts of CPU Time" }).click();
  await expect(page.getByRole("columnheader", { name: "CPU Time:Spin Time" })).toBeAttached();
});
