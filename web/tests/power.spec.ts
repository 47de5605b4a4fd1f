import { expect, test } from "./harness";

const POWER = `
  trace.has("analysis", "power").has("power").has("waits", "switches")
  trace.gauge("Power", "Package 0", 42.5, 4)
  for name, share in ("Active", 25), ("C1", 15), ("C6", 60): trace.gauge("CPU 0", name, share, 7)
  trace.spend(1000, "main:1 compute:5")`;

test("watts have a track, and a CPU's states share one", async ({ gui, page }) => {
  gui.write("POWER", POWER);
  await gui.open({ r: "POWER", view: "platform" });
  const tip = async (title: string, text: RegExp) => {
    const label = page.getByTitle(title, { exact: true });
    await expect(label).toHaveCount(1);
    await expect(async () => {
      const box = await label.boundingBox();
      if (box) await page.mouse.move(box.x + box.width + 200, box.y + box.height / 2, { steps: 2 });
      await expect(page.getByRole("tooltip")).toHaveText(text, { timeout: 500 });
    }).toPass({ timeout: 20000 });
  };
  await tip("Package 0", /42\.50 W/);
  await tip("CPU 0", /Active25\.0%C115\.0%C660\.0%/);
});
