import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, ROOT, test } from "./harness";

const JOB = `
import sys
from jobs import Job
job = Job(4)
for _ in range(5):
    job.work("main:3 compute:30", 80, 20, 20, 20).meet(cost_ms=10)
job.flow(0, 1, 4 << 20, 8).flow(3, 2, 1 << 20, 2).write(sys.argv[1])`;

test("an MPI job shows its late rank, its traffic and its calls", async ({ gui, page }) => {
  execFileSync("/usr/bin/python3", ["-B", "-c", JOB, join(gui.folder, "job")], {
    cwd: join(ROOT, "tests"),
  });
  await gui.open({ r: "job" });
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("Rank 0 is late");

  const card = page.getByRole("region", { name: "Traffic Between Ranks" });
  const cells = card.getByRole("group", { name: "Traffic matrix" }).getByRole("img");
  await expect(cells).toHaveCount(2);
  await cells.last().hover();
  await expect(card).toContainText("From rank 3 to rank 2: 1.0 MB in 2 transfers");

  await page.getByRole("link", { name: "Bottom-up by MPI Delay Caused" }).click();
  await expect(page.getByRole("row").filter({ hasText: "compute" }).first()).toContainText(
    "0.900s",
  );
  await expect(page.getByTitle("MPI calls", { exact: true }).first()).toBeVisible();
  await expect(page.getByText("Waiting for a late rank")).toBeVisible();

  await gui.open({ r: "job", view: "bottom-up", "group-by": "mpi-function" });
  await expect(page.getByRole("region", { name: "Call stacks" })).toContainText("1.100s MPI Time");
});
