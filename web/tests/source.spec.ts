import { execFileSync } from "node:child_process";
import { rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { languageOf } from "../src/source/languages";
import { Text } from "../src/source/tokenize";
import { expect, HOSTILE, test } from "./harness";

const grid = (page: Page, name: string) => page.getByRole("grid", { name });
const selected = (rows: Locator) => rows.getByRole("row", { selected: true });
const seconds = (value: unknown) => (value ? `${Number(value).toFixed(3)}s` : "");

/** The Total and the Self of each row in sight that has any, by its line or its address. */
async function amounts(rows: Locator): Promise<Record<string, string[]>> {
  const all = await rows
    .locator("[role=row]:has(.total > span)")
    .evaluateAll((found) =>
      found.map((row) =>
        ["[role=rowheader]", ".total > span", ".self > span"].map(
          (part) => row.querySelector(part)?.textContent ?? "",
        ),
      ),
    );
  return Object.fromEntries(all.map(([key, ...values]) => [key, values]));
}

function reported(
  rows: Record<string, string | number>[],
  key: (row: (typeof rows)[0]) => unknown,
) {
  return Object.fromEntries(
    rows
      .filter((row) => row["CPU Time:Total"])
      .map((row) => [key(row), [seconds(row["CPU Time:Total"]), seconds(row["CPU Time:Self"])]]),
  );
}

test("comments and strings keep their colour from line to line", () => {
  /* The file, its text, and what is comment or string in its last line. */
  const cases: [string, string, string[]][] = [
    ["a.c", "/* \"\nx */ y = '\"' + 1'000; // z", ["x */", "'\"'", "// z"]],
    ["a.c", 'puts("a\\\nb\\"c"); d', ['b\\"c"']],
    ["a.c", '#error "open\nplain', []],
    ["vector", 'R"x(\n)" )x" y', [')" )x"']],
    ["a.rs", "/* /* */\nx */ f<'a>('a')", ["x */", "'a'"]],
    ["a.rs", 'r#"\n" "# x', ['" "#']],
    ["a.go", "`\n\\` x", ["\\`"]],
    ["a.java", '"""\n" """ x', ['" """']],
    ["a.cs", '@"\n"" \\" x', ['"" \\"']],
    ["a.py", "'''\n# ''' x // y # z", ["# '''", "# z"]],
    ["a.js", "x = /`/; y = `\n` + a / b / c", ["`"]],
    ["a.f90", "call f('\\') ! x", ["'\\'", "! x"]],
    ["a.f", "Call me", ["Call me"]],
    ["a.S", "/*\n*/ mov $1, %eax # x", ["*/", "# x"]],
  ];
  for (const [name, source, expected] of cases) {
    const text = new Text(`${source}\n`, languageOf(name));
    const tokens = text.tokens(text.lines.length - 1, 100);
    const quoted = tokens.filter(({ colour }) => colour === "comment" || colour === "string");
    expect(
      quoted.map(({ text }) => text),
      source,
    ).toEqual(expected);
    expect(tokens.map(({ text }) => text).join("")).toBe(text.lines.at(-1));
  }
});

test("lines have the command line's numbers, and what has no code says why", async ({
  gui,
  page,
}) => {
  gui.write(
    "r",
    `
    trace.names["evil"] = {"name": "${HOSTILE}"}
    trace.spend(50, "main:3 evil:12").spend(20, "main:3 evil:14 evil:14 leaf:30")
    trace.spend(8, "main:4 evil:13+inner:40").spend(2, "main:4 evil")
    trace.spend(4, "main:5 init:7").spend(6, "main:5 lib!init:9")`,
  );
  const source = grid(page, "Source");
  const lines = (...more: string[]) =>
    reported(
      gui
        .report("hotspots", "-r", "r", "-source-object", `function=${HOSTILE}`, ...more)
        .filter((row) => row["Source Line"]),
      (row) => row["Source Line"],
    );
  await gui.open({ r: "r", view: "source" });
  await expect(page.getByRole("button", { name: HOSTILE })).toBeVisible();
  await expect(selected(source)).toHaveText("0.050s55.6%0.050s55.6%12");
  expect(await amounts(source)).toEqual(lines());
  await expect(page.getByText("Total 0.080s 88.9%")).toBeVisible();
  await expect(page.getByText("Without a line: 0.002s")).toBeVisible();
  await expect(page.getByText("app.c was not found")).toBeVisible();
  await expect(page.getByText("No assembly.")).toBeVisible();
  for (const [key, line] of ["n14", "n13", "n40", "p13", "h12"].map((step) => [
    step[0],
    step.slice(1),
  ])) {
    await page.keyboard.press(key);
    await expect(selected(source).getByRole("rowheader")).toHaveText(line);
  }

  const place = { r: "r", view: "source", "source-object": `function=${HOSTILE}` };
  await gui.open({ ...place, filter: "function-stack=leaf" });
  await expect.poll(() => amounts(source)).toEqual({ 14: ["0.020s", ""] });
  await gui.open({ ...place, "inline-mode": "off" });
  await expect.poll(() => amounts(source)).toEqual(lines("-inline-mode", "off"));
  await gui.open({ ...place, filter: "function-stack=init" });
  await expect(page.getByText("No CPU Time here under this filter")).toBeVisible();

  await gui.open({ ...place, "source-object": "function=[Kernel]" });
  await expect(page.getByText("is a marker")).toBeVisible();
  await gui.open({ ...place, "source-object": "function=init" });
  await expect(page.getByText("2 functions have this name")).toBeVisible();
  await page.getByRole("link", { name: /init lib/ }).click();
  await expect.poll(() => amounts(source)).toEqual({ 9: ["0.006s", "0.006s"] });

  await page.getByRole("button", { name: "init" }).click();
  await page.getByRole("combobox", { name: "Search functions" }).fill("IMG");
  await expect(page.getByRole("listbox").getByRole("option")).toContainText([HOSTILE]);
  await page.keyboard.press("Enter");
  await expect.poll(() => amounts(source)).toEqual(lines());
  await expect(page.locator("img[src=x]")).toHaveCount(0);
});

test("source and assembly are linked, deep in a long file that is gone", async ({ gui, page }) => {
  test.skip(process.arch !== "x64", "needs an x86-64 CPU");
  const header = [
    "static inline unsigned long mix(unsigned long value, unsigned long by) {",
    "    return (value + ~0UL / 3) / by;",
    "}",
  ];
  const program = [
    '#include "mix.h"',
    "/*",
    ...Array.from({ length: 50_000 }, () => "int filler;"),
    `caf\xe9 ${"x".repeat(5000)} */`,
    "volatile unsigned long by = 3, sink;",
    "__attribute__((noinline)) void work(long rounds) {",
    "\tfor (long i = 0; i < rounds; i++)",
    "\t\tsink = mix(sink, by);",
    "}",
    "int main(int count, char **words) { work(20000000L * count); return 0; }",
  ];
  writeFileSync(join(gui.folder, "mix.h"), header.join("\n"));
  writeFileSync(join(gui.folder, "long.c"), program.join("\r\n"), "latin1");
  execFileSync("cc", ["-O2", "-g", "long.c", "-o", "long"], { cwd: gui.folder });
  const later = new Date(Date.now() + 60_000);
  utimesSync(join(gui.folder, "mix.h"), later, later);
  gui.attune("collect", "hotspots", "-r", "r", "--", "./long");
  for (const name of ["mix.h", "long.c", "long"]) rmSync(join(gui.folder, name));

  const [source, assembly] = [grid(page, "Source"), grid(page, "Assembly")];
  await gui.open({ r: "r", view: "source", "source-object": "function=main" });
  await assembly.getByRole("link", { name: "<work>" }).click();
  await expect(selected(source).locator(".text")).toHaveText(/^ {16}sink = mix\(sink, by\);$/);
  await expect(selected(source)).toBeInViewport();
  expect(await source.getByRole("row").count()).toBeLessThan(100);
  await expect(source.getByText("int filler;").last()).toHaveClass("syntax-comment");
  await expect(source.getByRole("row", { name: "café" })).toContainText("4,008 more characters");

  const report = (...more: string[]) =>
    gui.report("hotspots", "-r", "r", "-source-object", "function=work", ...more);
  const own = report().filter((row) => row["Source File"] === "long.c");
  expect(await amounts(source)).toEqual(reported(own, (row) => row["Source Line"]));
  const code = report("-group-by", "address");
  const blocks = report("-group-by", "basic-block");
  await expect
    .poll(() => amounts(assembly))
    .toEqual({
      ...reported(code, (row) => row.Address),
      ...reported(blocks, (row) => `${row.Assembly}`.replace(":", "")),
    });

  /* The call's line has the inlined instructions too, and the header's line only those. */
  const marked = assembly.locator(".linked [role=rowheader]");
  const addresses = (...lines: number[]) =>
    code
      .filter((row) => lines.includes(row["Source Line"] as number))
      .map((row) => `${row.Address}`);
  await expect(marked).toHaveText(addresses(50_007, 2));
  await assembly.getByText("div", { exact: true }).click();
  await page.locator(".origins").getByRole("button", { name: "mix.h:2" }).click();
  await expect(selected(source)).toContainText("/ by;");
  await expect(marked).toHaveText(addresses(2));
  await expect(page.getByText("mix.h is newer than its program")).toBeVisible();

  /* The bracket runs from the block that the jump back leads to, down to that jump. */
  await assembly
    .locator("[role=row]:has(.lanes .last)")
    .getByRole("button", { name: "Block" })
    .click();
  await expect(selected(source)).toBeInViewport();
  const head = assembly.locator("[role=row]:has(.lanes .first)");
  await expect(head).toContainText(/Scalar loop at (line |long.c:)50006/);
  await expect(head.locator("+ *")).toHaveAttribute("aria-selected", "true");

  await page.getByRole("button", { name: "long.c" }).first().click();
  await source.press("Home");
  await expect(selected(source)).toContainText("#include");
  await page.locator(".heat > div").first().click();
  await expect(selected(source)).toContainText("sink = mix");
  await expect(selected(source)).toBeInViewport();
  await page.getByRole("button", { name: "Assembly", exact: true }).click();
  await expect(source).toHaveCount(0);
});
