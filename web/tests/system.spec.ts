import { expect, test } from "./harness";

const SYSTEM = `
  trace.has("analysis", "system-overview").has("system-scope", "all")
  for domain in "All CPUs", "CPU 0":
    for name, share in ("User", 75), ("Idle", 25): trace.gauge(domain, name, share, 7)
  trace.spend(1000, "main:1 compute:5", cpu=0)`;

test("an overview of the system opens with rows of CPUs", async ({ gui, page }) => {
  gui.write("SYSTEM", SYSTEM);
  await gui.open({ r: "SYSTEM", view: "platform" });
  const timeline = page.getByRole("region", { name: "Timeline" });
  await expect(timeline).toContainText(/All CPUs.*CPU 0.*States/);
  await page.getByLabel("Rows of the timeline").selectOption("Threads");
  await expect(timeline).toContainText(/All CPUs.*CPU 0.*app/);
  await expect(timeline).not.toContainText("States");
});

test("a process's id keeps its digits together", async ({ gui, page }) => {
  gui.write(
    "IDS",
    `${SYSTEM}
  trace.lines = [line.replace("pid=100", "pid=8972") for line in trace.lines]`,
  );
  await gui.open({ r: "IDS", view: "summary" });
  await expect(page.getByRole("cell", { name: "8972", exact: true })).toBeVisible();
});
