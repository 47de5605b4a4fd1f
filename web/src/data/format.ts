/* Values as the server sends them, and as people read them. */

export type Unit =
  | "none"
  | "text"
  | "symbol"
  | "path"
  | "number"
  | "address"
  | "seconds"
  | "latency"
  | "bytes"
  | "bytes-per-second"
  | "hertz"
  | "per-second"
  | "watts"
  | "joules"
  | "percent"
  | "ratio"
  | "real"
  | "quotient"
  | "percent-change"
  | "number-change"
  | "seconds-change"
  | "bytes-change";

const BYTE_SYMBOLS = ["B", "KB", "MB", "GB", "TB", "PB"];

/** Null where there is no value, which is not the same as 0. */
export type Value = number | string | null;

function scaled(value: number, step: number, names: string[]): string {
  const power = Math.min(
    Math.max(Math.floor(Math.log(value + 0.05 * (value / step)) / Math.log(step)), 0),
    names.length - 1,
  );
  return `${(value / step ** power).toFixed(power > 0 ? 1 : 0)} ${names[power]}`;
}

/** As the command line writes them, so that a column's decimal points line up. */
export function formatSeconds(seconds: number): string {
  return `${seconds.toFixed(3)}s`;
}

/** In the unit that suits its size, for a value that stands alone. */
export function formatDuration(seconds: number): string {
  if (seconds >= 1 || seconds === 0) return formatSeconds(seconds);
  const [factor, name] =
    seconds >= 1e-3 ? [1e3, "ms"] : seconds >= 1e-6 ? [1e6, "µs"] : [1e9, "ns"];
  return `${Number((seconds * factor).toPrecision(3))} ${name}`;
}

export function formatShare(part: number, whole: number): string {
  return whole > 0 ? format((100 * part) / whole, "percent") : "";
}

/** These numbers name something, and are typed into commands, so their digits stay together. */
const IDS = ["PID", "TID"];

export function formatCell(
  value: Value | undefined,
  column: { title: string; unit: Unit },
): string {
  return IDS.includes(column.title) ? String(value ?? "") : format(value, column.unit);
}

export function format(value: Value | undefined, unit: Unit): string {
  if (typeof value !== "number") return value ?? "";
  if (unit.endsWith("-change")) {
    const size = format(Math.abs(value), unit.replace("-change", "") as Unit);
    return /[1-9]/.test(size) ? (value > 0 ? "+" : "−") + size : size;
  }
  switch (unit) {
    case "seconds":
      return formatSeconds(value);
    case "latency":
      return formatDuration(value);
    case "percent":
      return `${value.toFixed(1)}%`;
    case "ratio":
      return value.toFixed(3);
    case "quotient":
      if (value !== 0 && Math.abs(value) < 0.01) return value.toPrecision(2);
      return value.toFixed(Math.abs(value) < 100 ? 3 : 0);
    case "bytes":
      return scaled(value, 1024, BYTE_SYMBOLS);
    case "bytes-per-second":
      return `${scaled(value, 1000, BYTE_SYMBOLS)}/s`;
    case "per-second":
      return `${value.toFixed(value < 99.95 ? 1 : 0)}/s`;
    case "watts":
      return `${value.toFixed(2)} W`;
    case "joules":
      return `${value.toFixed(2)} J`;
    case "hertz":
      return scaled(value, 1000, ["Hz", "kHz", "MHz", "GHz"]);
    default:
      return value.toLocaleString("en-US", { maximumSignificantDigits: unit === "real" ? 6 : 21 });
  }
}
