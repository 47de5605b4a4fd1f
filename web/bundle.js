// bundle.js FOLDER: writes app.js and app.css there, and app.d, which lists their sources.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const [folder] = process.argv.slice(2);
const licence = readFileSync(new URL("node_modules/preact/LICENSE", import.meta.url));
const { metafile } = buildSync({
  entryPoints: { app: fileURLToPath(new URL("src/main.tsx", import.meta.url)) },
  outdir: folder,
  banner: { js: `/*! This includes Preact.\n\n${licence}*/` },
  bundle: true,
  minify: true,
  metafile: true,
  target: ["chrome111", "firefox115", "safari16.4"],
});
const sources = Object.keys(metafile.inputs).map((path) => resolve(path).replaceAll(" ", "\\ "));
writeFileSync(join(folder, "app.d"), `${join(folder, "app.js")}: ${sources.join(" ")}\n`);
