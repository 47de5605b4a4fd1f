/* What can be collected, from the server's tables of analyses and options. */

export interface Knob {
  name: string;
  kind: "switch" | "choice" | "number" | "integer" | "text";
  help: string;
  choices?: string[];
  /** For people: "0.01 to 1000 ms". */
  values: string;
  usual: string;
  minimum: number;
  maximum: number;
}

export interface Analysis {
  name: string;
  /** The one that collects it. */
  action: string;
  summary: string;
  description: string;
  knobs: Knob[];
}

export interface Option {
  name: string;
  help: string;
  /** A switch has none. */
  valueName?: string;
  choices?: string[];
  repeats: boolean;
}

/** What was entered, by the field's name. An option is "-NAME", and a knob "ANALYSIS/NAME". */
export type Settings = Record<string, string | undefined>;

export interface Catalog {
  analyses: [Analysis, ...Analysis[]];
  options: Option[];
  sample: { program: string; variants: { name: string; summary: string }[] };
  settings: Settings;
}
