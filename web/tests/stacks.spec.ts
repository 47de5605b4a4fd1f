import { expect, HOSTILE, test } from "./harness";

const PROGRAM = `
  trace.names["evil"] = {"name": "${HOSTILE}"}
  trace.add("property", key="waits", value="switches")
  trace.spend(100, "main:1 evil:5 leaf:20").spend(400, "main:1 evil:5 leaf:21")
  trace.spend(300, "main:1 evil:6 leaf:20")
  trace.spend(200, "main:2 walk:8 walk:8 walk:9+leaf:20")
  trace.spend(50, "main:3 leaf:22 other:30")
  trace.sync_object("lock", stack=trace.stack("main:4 set_up:40"))
  trace.wait(60, "main:5 take:50", on="lock", blocker="main:6 hold:60")
  trace.wait(30, "main:5 take:51", on="lock", blocker="main:6 hold:60")
  trace.wait(10, "main:5 take:51", on="lock")`;

test("a row's stacks come heaviest first, and lead to the source", async ({ gui, page }) => {
  gui.write("r", PROGRAM);
  await gui.open({ r: "r", view: "bottom-up" });
  const pane = page.getByRole("region", { name: "Call stacks" });
  const frames = pane.getByRole("listitem");
  await expect(pane).toContainText("1 of 350.0%0.500s of 1.000s CPU Time");
  await expect(frames).toContainText(["leafapp.c:21", `${HOSTILE}app.c:5`, "mainapp.c:1"]);
  await expect(page.locator("img")).toHaveCount(0);
  await pane.getByLabel("Next stack").click();
  await expect(frames).toContainText(["leafapp.c:20", "app.c:6", "main"]);
  await pane.getByLabel("Next stack").click();
  await expect(frames).toContainText(["leafinlined", "walkapp.c:9", "walk×2app.c:8", "main"]);

  await page.getByRole("row").filter({ hasText: "leaf" }).first().click();
  await page.keyboard.press("ArrowRight");
  await page.getByRole("row").filter({ hasText: HOSTILE }).first().click();
  await expect(pane).toContainText("1 of 262.5%0.500s of 0.800s");
  await frames.nth(2).getByRole("link").click();
  await expect(page).toHaveURL(/line=1&.*source-object=function%3Dmain.*view=source/);
});

test("a lock has the stacks that waited, held and made it", async ({ gui, page }) => {
  gui.write("r", PROGRAM);
  await gui.open({ r: "r", view: "bottom-up", "group-by": "sync-object" });
  const pane = page.getByRole("region", { name: "Call stacks" });
  await expect(pane).toContainText("1 of 260.0%0.060s of 0.100s Wait Timetakeapp.c:50");
  await pane.getByRole("button", { name: "Held by" }).click();
  await expect(pane).toContainText("1 of 290.0%0.090s of 0.100s Wait Timeholdapp.c:60");
  await pane.getByRole("button", { name: "Made at" }).click();
  await expect(pane).toContainText("set_upapp.c:40");
});

test("a row is narrowed by the filter and by its route", async ({ gui }) => {
  gui.write("r", PROGRAM);
  const total = async (query: string) =>
    (await (await fetch(`${gui.address}api/stacks?r=r&${query}`)).json()).total;
  expect(await total("filter=function=leaf&filter=function=other&row=function=other")).toBe(0.05);
  expect(await total("callee=main&callee=leaf")).toBe(0.05);
  expect(await total("callee=main&callee=walk")).toBe(0.2);
  expect(await total("callee=walk")).toBe(0);
  expect(await total("caller=leaf&caller=main")).toBe(0);
  expect(await total("caller=leaf&caller=main&skip=1")).toBe(0.05);
});
