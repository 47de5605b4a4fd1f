import { expect, test } from "./harness";

test("a result that is not there gets an explanation", async ({ gui, page }) => {
  gui.write("here", `trace.spend(5, "main")`);
  await gui.open({ r: "here" });
  await expect(page.getByRole("navigation", { name: "Views" })).toBeAttached();
  await gui.open({ r: "gone" });
  await expect(page.getByRole("status")).toContainText("gone");
});
