/* A project folder of the test's own, with `attune gui` serving it. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, test as base, type Page } from "@playwright/test";

/** A name that a page must show as text. */
export const HOSTILE = "<img src=x onerror=alert(1)>";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const ATTUNE = join(ROOT, "build", "attune");

export class Gui {
  constructor(
    readonly page: Page,
    readonly folder: string,
    readonly address: string,
  ) {}

  attune(...words: string[]): string {
    return execFileSync(ATTUNE, words, { cwd: this.folder, encoding: "utf8", stdio: "pipe" });
  }

  /** The rows of a report of the command line's, to hold the GUI's numbers against. */
  report(...words: string[]): Record<string, string | number>[] {
    return JSON.parse(this.attune("report", ...words, "-format", "json")).rows;
  }

  /** Makes a result with exact numbers. `script` is a block of Python that fills `trace`. */
  write(name: string, script: string) {
    const lines = ["from traces import *", "trace = Trace()", `if True:${script}`];
    lines.push("trace.add('end', time_ns=trace.time_ns)");
    lines.push(
      `run(TRACE_TOOL, ${JSON.stringify(join(this.folder, name))}, input='\\n'.join(trace.lines))`,
    );
    execFileSync("/usr/bin/python3", ["-B", "-c", lines.join("\n")], { cwd: join(ROOT, "tests") });
  }

  async open(place: Record<string, string> = {}) {
    await this.page.goto(`${this.address}#${new URLSearchParams(place)}`);
  }
}

/** A test fails if the page throws, or asks for anything but its own server's. */
export const test = base.extend<{ gui: Gui }>({
  gui: async ({ page }, use) => {
    const folder = mkdtempSync(join(tmpdir(), "attune-gui-"));
    const server = spawn(ATTUNE, ["gui", "-no-open", folder], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    const [address] = await once(createInterface(server.stdout), "line");
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => {
      const url = request.url();
      if (!url.startsWith(address) && !/^(data|file):/.test(url)) faults.push(url);
    });
    await use(new Gui(page, folder, address));
    server.kill();
    await once(server, "exit");
    rmSync(folder, { recursive: true });
    expect(faults).toEqual([]);
  },
});

export { expect };
