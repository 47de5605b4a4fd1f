import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]);

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/playwright",
  reporter: "list",
  retries: 1 /* as for the tests that record; the report still shows the first failure */,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1366, height: 768 },
    launchOptions: { executablePath: chromium.toString().trim(), args: ["--disable-quic"] },
  },
});
