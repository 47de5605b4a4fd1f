import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, ROOT, test } from "./harness";

/** Forty ranks on two hosts. The later the rank, the longer it solves. */
const JOB = `
import sys
from test_parts import end, part, write_job_at
from pathlib import Path
parts = [part(rank, f"node{rank // 20 + 1}", size=40) for rank in range(40)]
for trace in parts:
    end(trace.spend(100 + trace.rank, "main:3 solve:10", 4).spend(50, "main:4 halo:20"))
write_job_at(Path(sys.argv[1]), *parts)`;

test("a job has tracks, rows and filters by rank and host", async ({ gui, page }) => {
  execFileSync("/usr/bin/python3", ["-B", "-c", JOB, join(gui.folder, "JOB")], {
    cwd: join(ROOT, "tests"),
  });
  await gui.open({ r: "JOB", view: "platform" });
  const timeline = page.getByRole("region", { name: "Timeline" });
  const ranks = timeline.getByText(/^Rank \d+$/);
  await expect(ranks.nth(10)).toHaveText("Rank 10");
  expect(await ranks.count()).toBeLessThan(40);
  await ranks.nth(3).hover();
  await page.mouse.wheel(0, 2000);
  await expect(ranks.last()).toHaveText("Rank 39");

  await timeline.getByLabel("Rows of the timeline").selectOption("host");
  await expect(timeline.getByText(/^node\d$/)).toHaveText(["node1", "node2"]);

  await gui.open({
    r: "JOB",
    view: "bottom-up",
    "group-by": "rank,function",
    filter: "host=node1",
  });
  await expect(page.getByRole("row").filter({ hasText: "node1" }).first()).toContainText("0.169s");
});
