import type { JSX } from "preact";
import { format, formatCell } from "../data/format";
import { usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Help } from "../parts/help";
import { evidenceOfCell } from "./evidence";
import type { Table } from "./items";

const isText = (unit: string) => ["text", "symbol", "path"].includes(unit);

function headingOf(title: string, unit: string): string {
  const suffix = unit === "percent-change" ? " in %" : "";
  return title.replace("(%)", "").replaceAll(":", ": ") + suffix;
}

/** About what the table needs in pixels, by which cards share a row. */
export function widthOf({ columns, rows }: Table): number {
  const [letter, mostLetters, gap, barAndMargins] = [7.2, 56, 16, 130];
  return columns.reduce((sum, { title, unit }, i) => {
    const lengths = rows.map(({ cells }) => format(cells[i], unit).length);
    return sum + gap + letter * Math.min(Math.max(0.8 * title.length, ...lengths), mostLetters);
  }, barAndMargins);
}

/** The column that ranks the rows, and each row's bar from -1 to 1. None if they are not ranked. */
function barsOf({ columns, rows }: Table): { column: number; lengths: number[] } | undefined {
  const [difference, first] = [
    columns.findIndex(({ unit }) => /^(seconds|bytes|number)-change/.test(unit)),
    columns.findIndex(({ unit }) => !isText(unit)),
  ];
  if (difference < 0 && rows.every(({ share }) => share !== undefined))
    return { column: first, lengths: rows.map(({ share }) => share ?? 0) };
  const column = difference < 0 ? first : difference;
  const amounts = rows.map(({ cells }) => Number(cells[column]));
  const largest = Math.abs(amounts[0] ?? 0);
  if (rows.length < 2 || largest === 0 || amounts.some((amount) => Math.abs(amount) > largest))
    return undefined;
  if (!/^(seconds|bytes)/.test(columns[column]?.unit ?? "")) return undefined;
  return { column, lengths: amounts.map((amount) => amount / largest) };
}

function Name(props: { table: Table; row: number; column: number; text: string }): JSX.Element {
  const place = usePlace();
  const evidence = evidenceOfCell(props.table, props, useResult(), place);
  const isMain = props.table.columns[props.column]?.isKey && !props.text.startsWith("[");
  return (
    <div title={evidence?.label ?? props.text}>
      {evidence ? (
        <a class="clipped" href={place.hrefAfresh(evidence.step)}>
          {props.text}
        </a>
      ) : (
        <span class={isMain ? "clipped" : "clipped muted"}>{props.text}</span>
      )}
    </div>
  );
}

export function TopTable({ name, table }: { name: string; table: Table }): JSX.Element {
  const bars = barsOf(table);
  const hasBar = (column: number) => bars?.column === column;
  return (
    <table class="top" aria-label={name}>
      <thead>
        <tr>
          {table.columns.map(({ title, unit }, i) => (
            <th class={isText(unit) ? "text" : "number"} colSpan={hasBar(i) ? 2 : 1}>
              {headingOf(title, unit)}
              <Help title={title} />
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.rows.map(({ cells, marks }, row) => (
          <tr>
            {table.columns.map(({ title, unit }, column) => {
              const mark = marks?.[column] ?? "";
              const text = mark + formatCell(cells[column], { title, unit });
              const length = bars?.lengths[row] ?? 0;
              return (
                <>
                  {hasBar(column) && (
                    <td class="bar" aria-hidden="true">
                      <div hidden={cells[column] === null}>
                        <i
                          class={unit.endsWith("-change") ? (length < 0 ? "better" : "worse") : ""}
                          style={{ width: `${100 * Math.abs(length)}%` }}
                        />
                      </div>
                    </td>
                  )}
                  <td class={isText(unit) ? "text" : mark.includes("*") ? "number high" : "number"}>
                    {isText(unit) ? <Name {...{ table, row, column, text }} /> : text}
                  </td>
                </>
              );
            })}
          </tr>
        ))}
      </tbody>
      {table.omitted > 0 && (
        <caption class="muted">and {format(table.omitted, "number")} more</caption>
      )}
    </table>
  );
}
