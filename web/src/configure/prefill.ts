/* From a command that a result recommends to the form. The result may be a stranger's, so all of
 * the command lands in fields, where it waits for Start. */
import { spell } from "../data/place";
import type { Catalog, Settings } from "./catalog";
import { quote, split } from "./words";

export const COMMAND_PARAMETER = "configure-command";

export function hrefToConfigure(words: string[]): string {
  return `#${spell({ view: "configure", [COMMAND_PARAMETER]: words.map(quote).join(" ") })}`;
}

/** Those that the form lacks are left out. A switch is "on" or "off". */
function readOptions(catalog: Catalog, words: string[]): Settings {
  const settings: Settings = {};
  for (const word of words) {
    const [, no, name = "", value] = /^-(no-)?([^=]*)(?:=([^]*))?$/.exec(word) ?? [];
    const option = catalog.options.find((one) => one.name === name);
    const before = option?.repeats && settings[`-${name}`];
    const text = value ?? (no ? "off" : "on");
    if (option) settings[`-${name}`] = before ? `${before}\n${text}` : text;
  }
  return settings;
}

function readTarget(catalog: Catalog, options: Settings, [program, ...rest]: string[]): Settings {
  const { sample } = catalog;
  const process = options["-target-pid"] ?? options["-target-process"];
  if (process) return { what: "attach", process };
  if (program === undefined) return { what: "system" };
  const variant = sample.variants.find(({ name }) => name === rest.join(" "))?.name;
  if (program === sample.program && variant) return { what: "sample", variant };
  return { what: "launch", program, arguments: rest.map(quote).join(" ") };
}

/** The changes to `old`. No option of an earlier collection stays, nor another program's variables. */
export function settingsOfCommand(catalog: Catalog, old: Settings, command: string): Settings {
  const [, , analysis, ...words] = split(command) ?? [];
  const end = [...words, "--"].indexOf("--");
  const options = readOptions(catalog, words.slice(0, end));
  const target = readTarget(catalog, options, words.slice(end + 1));
  const host = options["-target-system"]?.replace(/^ssh:/, "");
  /* Through ssh, the variables are among the command's words. */
  const isOther = target.what === "launch" && target.program !== old.program?.trim();
  return {
    ...Object.fromEntries(catalog.options.map(({ name }) => [`-${name}`, undefined])),
    ...options,
    ...target,
    ...(host ? { where: "ssh", host } : { where: "here" }),
    ...(isOther && { environment: undefined }),
    analysis,
    name: undefined,
  };
}
