import type { Page } from "@playwright/test";
import type { FlameAnswer } from "../src/flame/graph";
import { fitName } from "../src/flame/names";
import { expect, type Gui, HOSTILE, test } from "./harness";

const PROGRAM = `
  trace.names["evil"] = {"name": "${HOSTILE}"}
  trace.spend(400, "main solve:3 walk:7 walk:7 walk:8+dot:2", samples=400)
  trace.spend(100, "main solve:4 walk:9", samples=100)
  trace.spend(300, "main evil:5", samples=300)
  trace.spend(199, "main parse libc!memcpy", samples=199)
  for i in range(10):
    trace.spend(0.1, f"main parse tiny{i} walk")
  trace.add("property", key="waits", value="switches")
  trace.wait(50, "main parse libc!read")`;

const RANDOM = `
  import random
  random.seed(SEED)
  trace.add("thread", id=2, process=1, tid=101, name="worker")
  for _ in range(300):
    calls = [f"{random.choice(NAMES)}:{random.randint(1, 3)}" for _ in range(random.randint(1, 7))]
    trace.spend(random.randint(1, 9), " ".join(calls), thread=random.randint(1, 2))`;

async function ask(gui: Gui, parameters: Record<string, string>): Promise<FlameAnswer> {
  return (await fetch(`${gui.address}api/flame?${new URLSearchParams(parameters)}`)).json();
}

/** One column of a side in milliseconds, by each frame's path, where it is not 0. */
function byPath(answer: FlameAnswer, column: "total" | "self" | "matched", side = 0) {
  const paths: string[] = [];
  const amounts: Record<string, number> = {};
  answer.parent.forEach((parent, i) => {
    paths.push(i ? `${paths[parent]}/${answer.labels[answer.label[i] as number]?.name}` : "");
    const amount = Math.round(1000 * (answer.sides[side]?.[column][i] ?? NaN));
    if (amount !== 0) amounts[paths[i] as string] = amount;
  });
  return amounts;
}

/** The same from the command line's stacks, which `shape` may turn over. */
function expected(gui: Gui, result: string, shape = (path: string[]) => path, search = "") {
  const amounts: Record<string, number> = {};
  for (const row of gui.report("hotspots", "-r", result, "-group-by", "thread,callstack")) {
    const path = shape([`${row["Thread"]}`, ...`${row["Function Stack"]}`.split(" > ")]);
    for (let depth = 0; depth <= path.length; depth++) {
      if (search && !path.slice(Math.max(depth - 1, 0)).includes(search)) continue;
      const key = ["", ...path.slice(0, depth)].join("/");
      amounts[key] = (amounts[key] ?? 0) + Math.round(1000 * Number(row["CPU Time"]));
    }
  }
  return amounts;
}

test("every frame and every match has the command line's amount", async ({ gui }) => {
  gui.write("a", RANDOM.replace("SEED", "1").replace("NAMES", "'fghx'"));
  gui.write("b", RANDOM.replace("SEED", "2").replace("NAMES", "'fgix'"));
  const upright = (path: string[]) => path.slice(1);
  const inverted = (path: string[]) => path.slice(1).reverse();
  const shapes: [Record<string, string>, (path: string[]) => string[]][] = [
    [{}, upright],
    [{ inverted: "1" }, inverted],
    [{ "by-thread": "1" }, (path) => path],
    [{ "by-thread": "1", inverted: "1" }, (path) => [...path.slice(0, 1), ...inverted(path)]],
  ];
  for (const [parameters, shape] of shapes) {
    const matched = expected(gui, "a", shape, "x");
    const coarse = await ask(gui, { r: "a", search: "X", resolution: "20", ...parameters });
    expect(coarse.parent.length).toBeLessThan(50);
    expect(matched).toMatchObject(byPath(coarse, "matched"));
    const fine = await ask(gui, { r: "a", search: "X", ...parameters });
    expect(byPath(fine, "total")).toEqual(expected(gui, "a", shape));
    expect(byPath(fine, "matched")).toEqual(matched);
  }
  const compared = await ask(gui, { r: "a", baseline: "b" });
  expect(byPath(compared, "total", 0)).toEqual(expected(gui, "a", upright));
  expect(byPath(compared, "total", 1)).toEqual(expected(gui, "b", upright));
});

test("a name gives up what tells least first", () => {
  const fit = (name: string, room: number) => fitName(name, room, (text) => text.length);
  const name = "llvm::PassManager<llvm::Module, std::pair<A, B>>::run";
  expect([60, 30, 20, 12, 4].map((room) => fit(name, room))).toEqual([
    name,
    "llvm::PassManager<…>::run",
    "PassManager<…>::run",
    "PassMa…::run",
    "run",
  ]);
  expect(fit("std::vector<int>::operator<<", 22)).toBe("vector<…>::operator<<");
  expect(fit("<app::Grid as core::Clone>::clone", 12)).toBe("<app…::clone");
  expect(fit("multiply_naive", 6)).toBe("multi…");
});

/** The point at a share of the graph's width, in a row counted from the root at the bottom. */
async function pointAt(page: Page, share: number, depth: number): Promise<[number, number]> {
  const box = await page.getByRole("application", { name: "Flame graph" }).boundingBox();
  if (!box) throw new Error("no graph");
  return [box.x + share * box.width, box.y + box.height - 15 - 19 * depth];
}

test("zoom, search, keys and the menu", async ({ gui, page }) => {
  gui.write("r", PROGRAM);
  await gui.open({ r: "r", view: "flame-graph" });
  const selected = page.getByLabel("Selected frame");
  await expect(selected).toContainText("Total: 1.000s");

  await page.mouse.move(...(await pointAt(page, 0.1, 2)));
  await expect(page.getByRole("tooltip")).toContainText(`${HOSTILE}app · app.c`);
  await expect(page.locator("img")).toHaveCount(0);

  await page.mouse.click(...(await pointAt(page, 0.8, 2)));
  await expect(selected).toHaveText("solve: total 0.500s (50.0%), self 0.000s (0.0%)");
  await expect(page).toHaveURL(/flame-zoom=main%3Bsolve/);
  await page.keyboard.press("ArrowUp");
  await expect(selected).toHaveText("walk: total 0.500s (50.0%), self 0.100s (10.0%)");
  await page.goBack();

  /* Recursion counts once, and the calls from frames that are too narrow count too. */
  await page.getByLabel("Search functions").fill("WALK");
  await expect(page.getByLabel("Matched")).toHaveText("50.1% (0.501s)");

  await page.mouse.click(...(await pointAt(page, 0.8, 2)), { button: "right" });
  await page.getByRole("menuitem", { name: "Filter out" }).click();
  await expect(page.getByLabel("Matched")).toHaveText("0.2% (0.001s)");

  await gui.open({ r: "r", view: "flame-graph", metric: "Wait Time", "flame-zoom": "main;parse" });
  await expect(selected).toContainText("parse: total 0.050s (100.0%)");
  await page.mouse.dblclick(...(await pointAt(page, 0.5, 2)));
  await expect(page).toHaveURL(/source-object=function%3Dparse.*view=source/);
  await page.goBack();
  await expect(page).toHaveURL(/view=flame-graph.*flame-zoom=main%3Bparse$/);
});

test("zoom and search work within the first answer", async ({ gui, page }) => {
  gui.write("r", PROGRAM);
  await page.route(/api\/flame.*(zoom|search)=/, (route) => route.abort());
  await gui.open({
    r: "r",
    view: "flame-graph",
    "flame-zoom": "main;solve",
    "flame-search": "walk",
  });
  await expect(page.getByLabel("Selected frame")).toContainText("solve: total 0.500s");
  await expect(page.getByLabel("Matched")).toHaveText(
    "At least 50.0% (0.500s), 100.0% of the zoom",
  );
});

test("a deep stack opens where it spreads", async ({ gui, page }) => {
  gui.write("r", `trace.spend(6, "f g " * 300 + "a").spend(4, "f g " * 300 + "b")`);
  await gui.open({ r: "r", view: "flame-graph" });
  await expect(page.getByText(/↓ 5\d\d more rows/)).toBeVisible();
  await expect(page.getByText(/↑ \d+ more/)).toHaveCount(0);
});

test("a comparison matches renumbered lambdas, and shows what vanished", async ({ gui, page }) => {
  const run = (lambda: number, spent: number, more: string) => `
  trace.names["work"] = {"name": "main::{lambda()#${lambda}}::operator()"}
  trace.spend(${spent}, "main work", samples=${spent})${more}`;
  gui.write("old", run(1, 100, `.spend(300, "main gone", samples=300)`));
  gui.write("new", run(2, 104, ""));
  await gui.open({ r: "new", baseline: "old", view: "flame-graph" });
  const tooltip = page.getByRole("tooltip");
  await page.mouse.move(...(await pointAt(page, 0.3, 2)));
  await expect(tooltip).toContainText("0.104s (100.0%)0.100s (25.0%)+0.004s (+4.0%)");
  await expect(tooltip).toContainText("within the noise");
  await page.getByRole("link", { name: "Show what vanished" }).click();
  await page.mouse.move(...(await pointAt(page, 0.3, 2)));
  await expect(tooltip).toContainText("−0.300s (gone)");
  await expect(tooltip).not.toContainText("noise");
});
