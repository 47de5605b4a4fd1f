import { expect, test } from "./harness";

test("events are searched and ticked, and a formula is worked out", async ({ gui, page }) => {
  const field = (name: string) => page.getByLabel(name, { exact: true });
  const event = (name: string) => page.getByRole("checkbox", { name: new RegExp(`^${name} `) });
  await gui.open({ view: "configure" });
  await page.getByRole("radio", { name: /^runsa/ }).check();
  await field("Program").fill("true");
  await field("event-config").fill("cpu/event=1,umask=2/,task-clock:sa=500000");
  await expect(event("task-clock")).toBeChecked();
  await event("task-clock").click();
  await expect(field("event-config")).toHaveValue("cpu/event=1,umask=2/");

  await field("event-config").fill("");
  await field("Search events").fill("faults disk");
  await expect(page.getByRole("group", { name: "Events" }).getByRole("checkbox")).toHaveCount(2);
  await event("minor-faults").click();
  await field("formulas").fill("metric Half = page-faults / (2 * page-faults)");
  await expect(field("Command line")).toHaveText(
    "attune collect-with runsa -knob event-config=minor-faults " +
      "-knob 'formulas=metric Half = page-faults / (2 * page-faults)' -- true",
  );
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await expect(page.getByRole("table", { name: "Hardware Events" })).toContainText("minor-faults");
  await expect(page.getByRole("main")).toContainText(/Half\s*0\.500/);
});
