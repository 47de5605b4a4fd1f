import { expect, test } from "./harness";

const OFFLOAD = `
  trace.spend(200, "main:1 prepare:5", samples=20)
  trace.gpu_command("[Host to Device]", 200, 300, "main:2 load:20", bytes=100 << 20)
  trace.gpu_command("step", 300, 900, "main:3 solve:10", queue=2)
  trace.gpu_command("sum", 900, 1000, "main:4 reduce:30", queue=2)
  trace.gpu_operation("clFinish", WAIT, 200, 1000, "main:5 await:40")`;

test("GPU work has a verdict, a grid by computing task, and tracks", async ({ gui, page }) => {
  gui.write("r", OFFLOAD);
  await gui.open({ r: "r" });
  await expect(page.getByText("GPU-bound: kernels ran for 0.700s")).toBeVisible();

  await gui.open({ r: "r", view: "bottom-up" });
  const row = (text: string) => page.getByRole("row").filter({ hasText: text }).first();
  await expect(row("step")).toContainText("0.600s75.0%");
  await expect(row("[Host to Device]")).toContainText("100.0 MB");

  const hoverMiddleOf = async (title: string) => {
    const label = await page.getByTitle(title, { exact: true }).boundingBox();
    const canvas = await page.locator(".timeline canvas").first().boundingBox();
    if (!label || !canvas) throw new Error(`no track is called ${title}`);
    await page.mouse.move(canvas.x + canvas.width / 2, label.y + label.height / 2);
  };
  await expect(page.getByTitle("GPU Queue 1 Card", { exact: true })).toBeVisible();
  await expect(async () => {
    await hoverMiddleOf("GPU Queue 2 Card");
    await expect(page.getByRole("tooltip")).toContainText("step", { timeout: 500 });
  }).toPass();
  await hoverMiddleOf("GPU calls");
  await expect(page.getByRole("tooltip")).toContainText("clFinish");
});
