import { expect, test } from "./harness";

const HEAP = `
  trace.gauge("Memory", "Heap", 5 << 20).spend(100, "main:1 compute:5")
  trace.allocate(64 << 20, "main:2 churny:10", freed=64 << 20)
  trace.allocate(3 << 20, "main:3 leaky:30", live=3 << 20, peak=3 << 20)`;

const IO = `
  trace.spend(100, "main:1 compute:5").transfer(300, "main:2 load:10", "/in.txt", size=2048)
  trace.transfer(100, "main:3 save:20", "/out.txt", WRITE, 1 << 20)`;

const ACCESSES = `
  big = trace.memory_object(HEAP, "main:2 make_big:7")
  trace.spend(500, "main:1 compute:5").touch(300, "main:4 walk:20", big, samples=3)`;

test("each analysis of memory and I/O opens on its own data", async ({ gui, page }) => {
  for (const [name, script] of Object.entries({ HEAP, IO, ACCESSES })) gui.write(name, script);
  const interest = page.getByLabel("Data of Interest", { exact: true });
  const row = (text: string) => page.getByRole("row").filter({ hasText: text }).first();
  const pane = page.getByRole("region", { name: "Call stacks" });

  await gui.open({ r: "HEAP", view: "bottom-up" });
  await expect(interest).toHaveValue("Allocation Size");
  await expect(row("churny")).toContainText("64.0 MB95.5%");
  await expect(page.getByTitle("Heap", { exact: true })).toBeVisible();
  await interest.selectOption("Peak Size");
  await expect(pane).toContainText("3.0 MB of 3.0 MB Peak Size");

  await gui.open({ r: "IO", view: "bottom-up" });
  await expect(row("/in.txt")).toContainText("0.300s75.0%2.0 KB");
  await expect(page.getByTitle("I/O calls", { exact: true })).toBeVisible();
  await page.getByRole("region", { name: "Filters" }).getByRole("button", { name: "File" }).click();
  await page.getByRole("checkbox", { name: "/out.txt" }).click();
  await expect(page.getByLabel("What the filters keep")).toHaveText("25.0% of I/O Time");

  await gui.open({ r: "ACCESSES", view: "bottom-up" });
  await expect(row("make_big")).toContainText("0.300s100.0%");
  await expect(pane).toContainText("walkapp.c:20");
  await pane.getByRole("button", { name: "Allocated at" }).click();
  await expect(pane).toContainText("make_bigapp.c:7");
});
