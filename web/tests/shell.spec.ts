import { expect, test } from "./harness";

test("a result that is not there gets an explanation", async ({ gui, page }) => {
  gui.write("here", `trace.spend(5, "main")`);
  await gui.open({ r: "here" });
  await expect(page.getByRole("navigation", { name: "Views" })).toBeAttached();
  await gui.open({ r: "gone" });
  await expect(page.getByRole("status")).toContainText("gone");
});

test("keys choose tabs, and the title and the back button follow", async ({ gui, page }) => {
  gui.write("here", `trace.spend(5, "main")`);
  await gui.open({ r: "here", view: "flame-graph" });
  await expect(page).toHaveTitle(/^here/);
  await page.keyboard.press("1");
  await expect(page).toHaveURL(/view=summary/);
  await expect(page).toHaveTitle("here · Summary · Attune");
  await page.goBack();
  await expect(page).toHaveURL(/view=flame-graph/);
  await expect(page.getByRole("application", { name: "Flame graph" })).toBeFocused();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("Go to a tab");
});

test("the theme follows the system until one is chosen", async ({ gui, page }) => {
  await gui.open();
  const root = page.locator("html");
  await expect(root).toHaveAttribute("data-theme", "light");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(root).toHaveAttribute("data-theme", "dark");
  await page.getByRole("button", { name: "Use the light theme" }).click();
  await page.reload();
  await expect(root).toHaveAttribute("data-theme", "light");
});

test("a view that fails leaves the rest of the page", async ({ gui, page }) => {
  gui.write("here", `trace.spend(5, "main")`);
  await page.route("**/api/summary?*", (route) => route.fulfill({ json: {} }), { times: 1 });
  /* The fault is reported as uncaught, which would fail this test. */
  await page.addInitScript(() => addEventListener("error", (event) => event.preventDefault()));
  await gui.open({ r: "here" });
  await expect(page.getByRole("status")).toContainText("could not be drawn");
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("main");
});

test("another result opens without the filters of the one before", async ({ gui, page }) => {
  gui.write("first", `trace.spend(5, "main a").spend(5, "main b")`);
  gui.write("second", `trace.spend(5, "main c")`);
  await page.setViewportSize({ width: 1920, height: 1080 });
  await gui.open({ r: "first", filter: "function=a", "time-filter": "0:0.005" });
  await page.getByRole("link", { name: /^second/ }).click();
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("CPU time is in c.");
  await expect(page).not.toHaveURL(/filter/);
});
