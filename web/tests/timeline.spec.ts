import type { Page } from "@playwright/test";
import { expect, type Gui, HOSTILE, test } from "./harness";

/* One second. The main thread works throughout, and holds a lock that the other waits for from 200
 * to 600 ms. */
const HANDOVER = `
    import struct
    MS = 1_000_000
    trace.names["evil"] = {"name": "${HOSTILE}"}
    trace.add("property", key="waits", value="switches hooks")
    trace.add("thread", id=2, process=1, tid=101, name="${HOSTILE}")
    trace.spend(600, "main hold", samples=600).spend(400, "main evil", samples=400)
    trace.time_ns = 0
    trace.spend(200, "worker early", samples=200, thread=2, cpu=1)
    held = dict(on="queue", blocker="main hold", thread=2, blocker_thread=1)
    trace.wait(250, "worker take", **held).wait(150, "worker take", count=0, ready_ns=MS, **held)
    trace.wait(100, "worker late", state=PREEMPTED, thread=2)
    trace.spend(300, "worker late", samples=300, thread=2, cpu=1)
    for id, (kind, name) in enumerate([(0, "${HOSTILE}"), (0, "inner"), (1, ""), (3, "depth")], 1):
        trace.add("topic", id=id, kind=kind, domain="game", name=name)
    trace.add("interval", topic=2, thread=1, end_ns=300 * MS, duration_ns=100 * MS, details="size=7")
    trace.add("interval", topic=1, thread=1, end_ns=500 * MS, duration_ns=400 * MS)
    for end, length in [(100, 100), (200, 100), (300, 100), (800, 500)]:
        trace.add("interval", topic=3, end_ns=end * MS, duration_ns=length * MS)
    bits = struct.unpack("Q", struct.pack("d", 42.5))[0]
    trace.add("reading", topic=4, time_ns=100 * MS, value_bits=bits)`;

function plot(page: Page) {
  return page.getByRole("img", { name: /^Activity/ });
}

async function settled(page: Page) {
  await expect(page.getByRole("group", { name: "Tracks" })).toHaveAttribute("aria-busy", "false");
}

/** The point at a share of the width, in the row with a label, or some pixels from its middle. */
async function pointAt(page: Page, label: string, share: number, below = 0) {
  const row = await page.locator(".timeline .label", { hasText: label }).boundingBox();
  const box = await plot(page).boundingBox();
  if (!row || !box) throw new Error(`no row for ${label}`);
  return [box.x + share * box.width, row.y + row.height / 2 + below] as const;
}

async function hover(page: Page, label: string, share: number, below = 0) {
  await page.mouse.move(...(await pointAt(page, label, share, below)));
  return page.getByRole("tooltip");
}

/** The variable of the theme that has the picture's colour there. */
async function colorAt(page: Page, label: string, share: number) {
  return page
    .locator(".plot canvas")
    .first()
    .evaluate(
      (canvas: HTMLCanvasElement, [x, y]) => {
        const box = canvas.getBoundingClientRect();
        const pixel = canvas.getContext("2d")?.getImageData(x - box.x, y - box.y, 1, 1).data ?? [];
        const color = `#${[...pixel]
          .slice(0, 3)
          .map((part) => part.toString(16).padStart(2, "0"))
          .join("")}`;
        const names = ["--running", "--waiting", "--preempted", "--slow"];
        return names.find(
          (name) => getComputedStyle(canvas).getPropertyValue(name).trim() === color,
        );
      },
      await pointAt(page, label, share, 6),
    );
}

function inUrl(page: Page, name: string) {
  return new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);
}

test("states, waits, tasks, frames and counters show what happened", async ({ gui, page }) => {
  gui.write("run", HANDOVER);
  await gui.open({ r: "run", view: "platform" });
  await settled(page);
  const shares = [0.195, 0.205, 0.595, 0.605, 0.695, 0.705];
  expect(await Promise.all(shares.map((share) => colorAt(page, "101", share)))).toEqual(
    ["running", "waiting", "waiting", "preempted", "preempted", "running"].map(
      (name) => `--${name}`,
    ),
  );
  expect(await colorAt(page, "Frames", 0.7)).toBe("--slow");
  expect(await colorAt(page, "Frames", 0.19)).toBeUndefined();

  await expect(await hover(page, "101", 0.3)).toContainText(
    /Waiting.*400 ms.*Mutex queue.*hold.*TID: 100.*1 ms.*take.*worker/,
  );
  await expect(await hover(page, "100", 0.8)).toContainText(`Running${HOSTILE}main`);
  await expect(await hover(page, "utilization", 0.1)).toContainText("2.00 CPUs");
  await expect(await hover(page, "Tasks", 0.25, -8)).toContainText(HOSTILE);
  await expect(await hover(page, "Tasks", 0.25, 8)).toContainText(/inner.*100 ms.*size7/);
  await expect(await hover(page, "depth", 0.05)).toContainText("No reading");
  await expect(await hover(page, "depth", 0.5)).toContainText("42.5");
  await expect(page.locator("img")).toHaveCount(0);

  await page.getByRole("button", { name: `${HOSTILE} 101` }).click();
  expect(inUrl(page, "filter")).toBe(`thread=${HOSTILE} (TID: 101)`);
  await expect(await hover(page, "utilization", 0.1)).toContainText("Kept by filters50.0%");
});

test("a dragged range filters the grid, and zoom lives in the URL", async ({ gui, page }) => {
  gui.write("run", HANDOVER);
  await gui.open({ r: "run", view: "bottom-up" });
  await settled(page);
  const drag = async (from: number, to: number) => {
    await page.mouse.move(...(await pointAt(page, "utilization", from)));
    await page.mouse.down();
    await page.mouse.move(...(await pointAt(page, "utilization", to)), { steps: 2 });
    await page.mouse.up();
  };
  const expectRange = async (name: string, ends: number[]) =>
    expect
      .poll(() => inUrl(page, name)?.split(":").map(Number))
      .toEqual(ends.map((end) => expect.closeTo(end, 2)));
  await drag(0.8, 0.5);
  await expectRange("time-filter", [0.5, 0.8]);
  await expect(page.locator(".selection")).toHaveText(/^(299|30[01])(\.\d)? ms$/);
  await drag(0.5, 0.25);
  await expectRange("time-filter", [0.25, 0.8]);
  const [hottest] = gui.report(
    "hotspots",
    "-r",
    "run",
    "-time-filter",
    inUrl(page, "time-filter") ?? "",
  );
  expect(hottest?.["Function"]).toBe("hold");
  await expect(page.getByRole("row", { name: /hold/ })).toContainText(
    `${Number(hottest?.["CPU Time"]).toFixed(3)}s`,
  );

  await page.keyboard.press("w");
  await expectRange("timeline-zoom", [0.075, 0.775]);
  await page.keyboard.press("Escape");
  await expect(page.locator(".selection")).toHaveCount(0);
  expect(inUrl(page, "time-filter")).toBeNull();
  await page.reload();
  await expect(plot(page)).toHaveAccessibleName(/from 0\.07\d+s to 0\.77\d+s/);
  await settled(page);
  await page.mouse.move(...(await pointAt(page, "Frames", 0.25)));
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expectRange("timeline-zoom", [0.127, 0.62]);
  await page.mouse.dblclick(...(await pointAt(page, "Frames", 0.25)));
  await expectRange("time-filter", [0.2, 0.3]);
  await page.getByRole("button", { name: "Timeline" }).click();
  await expect(plot(page)).toHaveCount(0);
});

test("one answer for the whole run is enough to zoom", async ({ gui, page }) => {
  gui.write("run", HANDOVER);
  const json = await ask(gui, "timeline", {});
  await page.route(/api\/timeline/, (route) => route.fulfill({ json }));
  await gui.open({ r: "run", view: "platform", "timeline-zoom": "0.59999:0.60001" });
  await settled(page);
  expect(await colorAt(page, "101", 0.49)).toBe("--waiting");
  expect(await colorAt(page, "101", 0.51)).toBe("--preempted");
});

async function ask(gui: Gui, question: string, parameters: Record<string, string>) {
  const query = new URLSearchParams({ r: "run", ...parameters });
  return (await gui.page.request.get(`${gui.address}api/${question}?${query}`)).json();
}

function unpack(packed: number[], count: number): number[] {
  const amounts = packed.flatMap((n, i) => (n < 0 ? Array(-n).fill(packed[i - 1]) : [n]));
  return Array.from({ length: count }, (_, bin) => amounts[bin] ?? 0);
}

test("bins equal the reports' to the nanosecond, with a filter too", async ({ gui }) => {
  gui.write(
    "run",
    `
    import random
    random.seed(1)
    trace.add("property", key="waits", value="switches")
    for thread in (1, 2, 3):
        trace.add("thread", id=thread, process=1, tid=100 + thread, name="app")
        trace.time_ns = 0
        while trace.time_ns < 2e9:
            length, frames = random.expovariate(2), random.choice(["main a", "main b"])
            if random.random() < 0.8:
                trace.spend(length, frames, thread=thread, cpu=random.randrange(4))
            else:
                trace.wait(length, frames, thread=thread, span_ns=random.choice([0, 9_000_000]) or round(length * 1e6))`,
  );
  const [start, end] = ["0.123456789", "1.7"];
  for (const [count, filter] of [
    [7, ""],
    [311, "function=a"],
  ] as const) {
    const range = { start, end, "bin-count": `${count}` };
    const { tracks } = await ask(gui, "timeline", {
      ...range,
      tracks: "1,2,3",
      ...(filter && { filter }),
    });
    const words = ["-r", "run", "-group-by", "thread-id", ...(filter ? ["-filter", filter] : [])];
    const knobs = Object.entries(range).flatMap(([name, value]) => [
      "-report-knob",
      `${name}=${value}`,
    ]);
    const bins = filter ? [] : gui.report("timeline", ...words, ...knobs);
    const totals = gui.report("hotspots", ...words, "-time-filter", `${start}:${end}`);
    for (const thread of [1, 2, 3]) {
      const states = tracks[thread].kept ?? tracks[thread].states;
      const column = (rows: typeof bins, title: string) =>
        rows
          .filter((row) => row["TID"] === 100 + thread)
          .map((row) => Math.round(Number(row[title]) * 1e9));
      for (const [state, title] of [
        [0, "CPU Time"],
        [3, "Wait Time"],
      ] as const) {
        const amounts = unpack(states[state], count);
        expect([amounts.reduce((a, b) => a + b)]).toEqual(column(totals, title));
        if (!filter) expect(amounts).toEqual(column(bins, `${title}:Self`));
      }
    }
  }
  for (const wrong of [
    { tracks: "99" },
    { tracks: "1,,x" },
    { start: "3", end: "2" },
    { rows: "x" },
  ])
    expect(await ask(gui, "timeline", wrong)).toHaveProperty("error");
});

test("of many threads, only those in sight are asked for", async ({ gui, page }) => {
  gui.write(
    "run",
    `
    for thread in range(2, 3001):
        trace.add("thread", id=thread, process=1, tid=1000 + thread, name=f"worker {thread}")
        trace.spend(thread / 1000, "work", thread=thread)`,
  );
  const asked = page.waitForRequest(/api\/timeline/);
  await gui.open({ r: "run", view: "platform" });
  expect(new URL((await asked).url()).searchParams.get("tracks")?.split(",").length).toBeLessThan(
    60,
  );
  const labels = page.locator(".timeline button.label");
  await page.getByRole("group", { name: "Tracks" }).press("End");
  await expect(labels.nth(-2)).toContainText("worker 3000");
  expect(await labels.count()).toBeLessThan(60);
  await page.getByLabel("Order of the timeline").selectOption("By CPU Time");
  await expect(labels.last()).toHaveText(/app.*0\.000s/);
});
