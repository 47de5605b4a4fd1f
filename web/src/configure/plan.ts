/* From the form to a collection. The server's order and the command line come from the same words,
 * so nothing runs that is not shown. */
import type { Analysis, Catalog, Knob, Option, Settings } from "./catalog";
import { quote, split } from "./words";

export interface Order {
  action: string;
  analysis: string;
  name: string;
  options: string[];
  environment: string[];
  target: string[];
}

export interface Plan {
  order: Order;
  /** Why it cannot start. */
  lack?: string;
}

export const SSH_OPTIONS = ["target-tmp-dir", "target-install-dir"];

/** Those that have a place of their own in the form. All others are listed under How. */
const PLACED = [
  ...SSH_OPTIONS,
  ...["target-system", "app-working-dir", "target-pid", "target-process", "analyze-system"],
  ...["duration", "knob", "start-paused"],
];

export function otherOptions(catalog: Catalog): Option[] {
  return catalog.options.filter((option) => !PLACED.includes(option.name));
}

export function analysisOf(catalog: Catalog, settings: Settings): Analysis {
  return catalog.analyses.find(({ name }) => name === settings.analysis) ?? catalog.analyses[0];
}

export function whatOf(settings: Settings): string {
  return ["attach", "system", "sample"].find((what) => what === settings.what) ?? "launch";
}

export function isRemote(settings: Settings): boolean {
  return settings.where === "ssh" && whatOf(settings) !== "sample";
}

export function isInRange(knob: Knob, text: string): boolean {
  if (!text || (knob.kind !== "number" && knob.kind !== "integer")) return true;
  const value = Number(text);
  const isWhole = knob.kind === "number" || Number.isInteger(value);
  return isWhole && value >= knob.minimum && value <= knob.maximum;
}

function lines(text = ""): string[] {
  return text.split("\n").filter((line) => line.trim());
}

function spellOption({ name, valueName, repeats }: Option, text = ""): string[] {
  if (!text.trim()) return [];
  if (!valueName) return [text === "off" ? `-no-${name}` : `-${name}`];
  return (repeats ? lines(text) : [text.trim()]).map((value) => `-${name}=${value}`);
}

function planLaunch(settings: Settings, plan: Plan): void {
  const program = settings.program?.trim() ?? "";
  const words = split(settings.arguments ?? "");
  const environment = lines(settings.environment).map((line) => line.trimStart());
  const odd = environment.find((line) => !/^[A-Za-z_]\w*=/.test(line));
  const folder = settings["-app-working-dir"]?.trim();
  if (folder) plan.order.options.push(`-app-working-dir=${folder}`);
  plan.order.target = program ? [program, ...(words ?? [])] : [];
  /* ssh passes no environment on. */
  if (!isRemote(settings)) plan.order.environment = environment;
  else if (environment.length > 0) plan.order.target.unshift("env", ...environment);
  if (!program) plan.lack ??= "name a program to launch";
  if (!words) plan.lack ??= "a quote in the arguments is not closed";
  if (odd) plan.lack ??= "write each variable of the environment as NAME=VALUE";
}

function planTarget(catalog: Catalog, settings: Settings, plan: Plan): void {
  const { options } = plan.order;
  const { sample } = catalog;
  const process = settings.process?.trim() ?? "";
  switch (whatOf(settings)) {
    case "attach":
      options.push(`-target-${/^\d+$/.test(process) ? "pid" : "process"}=${process}`);
      if (!process) plan.lack ??= "name a process to attach to";
      break;
    case "system":
      options.push("-analyze-system");
      break;
    case "sample":
      plan.order.target = [sample.program, variantOf(catalog, settings)];
      break;
    default:
      planLaunch(settings, plan);
  }
}

export function variantOf({ sample: { variants } }: Catalog, settings: Settings): string {
  return (variants.find(({ name }) => name === settings.variant) ?? variants[0])?.name ?? "";
}

export function makePlan(catalog: Catalog, settings: Settings): Plan {
  const analysis = analysisOf(catalog, settings);
  const name = settings.name?.trim() ?? "";
  const options: string[] = [];
  const plan: Plan = {
    order: {
      action: analysis.action,
      analysis: analysis.name,
      name,
      options,
      environment: [],
      target: [],
    },
  };
  if (isRemote(settings)) {
    const host = settings.host?.trim() ?? "";
    options.push(`-target-system=ssh:${host}`);
    if (!host) plan.lack = "name the machine to record on";
  }
  planTarget(catalog, settings, plan);
  for (const knob of analysis.knobs) {
    const text = settings[`${analysis.name}/${knob.name}`]?.trim();
    if (text && text !== knob.usual) options.push(`-knob=${knob.name}=${text}`);
    if (!isInRange(knob, text ?? "")) plan.lack ??= `\`${knob.name}\` takes ${knob.values}`;
  }
  const named = ["duration", ...(isRemote(settings) ? SSH_OPTIONS : [])];
  for (const option of catalog.options)
    if (named.includes(option.name) || !PLACED.includes(option.name))
      options.push(...spellOption(option, settings[`-${option.name}`]));
  return plan;
}

export function commandLine({
  action,
  analysis,
  name,
  options,
  environment,
  target,
}: Order): string {
  const apart = (word: string) => /^([^=]*)=([^]*)/.exec(word)?.slice(1) ?? [word];
  const words = [
    ...["attune", action, analysis],
    ...(name ? ["-r", name] : []),
    ...options.flatMap(apart),
    ...(target.length > 0 ? ["--", ...target] : []),
  ];
  const assignments = environment.map((line) => apart(line).map(quote).join("="));
  return [...assignments, ...words.map(quote)].join(" ");
}
