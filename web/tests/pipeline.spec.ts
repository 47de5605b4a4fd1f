import { expect, test } from "./harness";

test("the pipeline is drawn to scale, opens, and leads to Bottom-up", async ({ gui, page }) => {
  gui.write("zen", " write_pipeline(trace)");
  await gui.open({ r: "zen" });
  const card = page.getByRole("region", { name: "Top-Down Analysis" });
  const part = (name: string) => card.getByRole("group", { name, exact: true });
  const block = (name: string) => card.getByTitle(new RegExp(`^${name}:`));
  const width = async (name: string) => (await block(name).boundingBox())?.width ?? 0;

  await expect(part("Back-End Bound")).toContainText("71.2%");
  await expect(part("Retiring").getByRole("img", { name: "Help" })).toBeVisible();
  expect((await width("Back-End Bound")) / (await width("Retiring"))).toBeCloseTo(71.2 / 21.3, 1);
  await expect(part("Memory Bound")).toBeVisible();
  await block("Back-End Bound").click();
  await expect(part("Memory Bound")).toBeHidden();
  await part("Back-End Bound").getByRole("button").click();

  await part("Core Bound").getByRole("link").click();
  await expect(page.getByRole("rowheader").first()).toHaveText("crunch");
  await expect(page.getByRole("row").filter({ hasText: "crunch" }).first()).toContainText("13.5%");
});
