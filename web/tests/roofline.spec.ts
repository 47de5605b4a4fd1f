import { expect, test } from "./harness";

test("the roofline puts each function under its roof", async ({ gui, page }) => {
  gui.write("roofs", " write_roofline(trace)");
  await gui.open({ r: "roofs" });
  const card = page.getByRole("region", { name: "Roofline" });
  const plot = card.getByRole("group", { name: "Roofline plot" });
  const read = async (name: string, shape: string, ...keys: string[]) => {
    const element = plot.getByLabel(name, { exact: true }).locator(shape);
    return Promise.all(keys.map(async (key) => Number(await element.getAttribute(key))));
  };
  const [streamX = 0, streamY = 0] = await read("stream", "circle", "cx", "cy");
  const [crunchX = 0, crunchY = 0] = await read("crunch", "circle", "cx", "cy");
  const [vector = 0] = await read("DP Vector Peak", "line", "y1");
  const [scalar = 0] = await read("Scalar Peak", "line", "y1");
  const [x1 = 0, y1 = 0, x2 = 0, y2 = 0] = await read("DRAM", "line", "x1", "y1", "x2", "y2");

  /* The roofs are at 32 and 8 GFLOPS, so a doubling is half of the way between them. */
  const doublings = (low: number, high: number) => (2 * (low - high)) / (scalar - vector);
  expect(doublings(crunchY, scalar)).toBeCloseTo(1, 2);
  const dram = y1 + ((streamX - x1) / (x2 - x1)) * (y2 - y1);
  expect(2 ** doublings(dram, streamY)).toBeCloseTo(0.8, 2);
  expect(crunchX).toBeGreaterThan(x2);

  await expect(card.getByRole("row").filter({ hasText: "stream" })).toContainText("DRAM");
  await card.getByRole("link", { name: "crunch" }).click();
  await expect(page).toHaveURL(/view=source/);
});

test("the form offers hpc-performance", async ({ gui, page }) => {
  await gui.open({ view: "configure" });
  await expect(page.getByRole("radio", { name: /hpc.performance/i })).toBeVisible();
});
