import { expect, test } from "./harness";

test("ratios open level by level, sort, and are marked", async ({ gui, page }) => {
  gui.write("zen", " write_pipeline(trace)");
  const row = (text: string) => page.getByRole("row").filter({ hasText: text }).first();
  const heading = (name: string) => page.getByRole("columnheader", { name, exact: true });

  await gui.open({ r: "zen", view: "bottom-up" });
  await expect(row("chase").locator(".past-threshold")).toHaveText(["⚑ 4.000", "⚑ 90.0%"]);
  await expect(row("tiny")).not.toContainText("25.0%");
  await expect(heading("Back-End Bound:Memory Bound")).toBeHidden();
  await page.getByRole("button", { name: /Parts of Back-End/ }).click();
  await expect(row("chase")).toContainText("81.0%");
  await heading("Retiring").getByRole("button", { name: "Retiring", exact: true }).click();
  await expect(page.getByRole("rowheader").first()).toHaveText("crunch");
  await expect(heading("CPI Rate").getByRole("img", { name: "Help" })).toHaveAccessibleDescription(
    /flagged above 1\./,
  );

  await gui.open({ r: "zen", view: "top-down" });
  await expect(row("main")).toContainText("0.842");

  await gui.open({ r: "zen", view: "source", "source-object": "function=main" });
  await expect(row("70.0%")).toContainText("0.250");
  await page.getByRole("button", { name: /Parts of Back-End/ }).click();
  await expect(row("90.0%")).toContainText("81.0%");
});
