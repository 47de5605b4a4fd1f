/* What is said of a frame: in its tooltip, and in one line when it is selected. */
import type { JSX } from "preact";
import { format, formatDuration, formatShare } from "../data/format";
import { isMarker, KIND_TITLES, placeOf } from "../stacks/code";
import type { Amounts, Frame, Graph } from "./graph";
import { NARROW_TITLE, type Box } from "./layout";

/** As in the grids, unless that would read 0. */
export function formatAmount(graph: Graph, amount: number): string {
  return graph.unit === "seconds" && amount < 5e-4
    ? formatDuration(amount)
    : format(amount, graph.unit);
}

function withShare(graph: Graph, amounts: Amounts, side: number): string {
  const amount = amounts[side] ?? 0;
  const share = formatShare(amount, graph.root.total[side] ?? 0);
  return formatAmount(graph, amount) + (share && ` (${share})`);
}

function change(graph: Graph, [after = 0, before = 0]: Amounts): string {
  if (after === before) return "none";
  const size = (after > before ? "+" : "−") + formatAmount(graph, Math.abs(after - before));
  const share = format((100 * (after - before)) / before, "percent-change");
  return `${size} (${!before ? "new" : !after ? "gone" : share})`;
}

/** An inverted frame has only the innermost function's own amount, by way of these callers. */
function rowsOf(graph: Graph, frame: Frame): [string, Amounts][] {
  if (graph.isInverted) return [["Self", frame.total]];
  return [
    ["Total", frame.total],
    ["Self", frame.self],
  ];
}

function isCaller(graph: Graph, frame: Frame): boolean {
  return graph.isInverted && !!frame.parent?.label.kind;
}

export function describe(graph: Graph, frame: Frame): string {
  const facts = rowsOf(graph, frame).map(
    ([title, amounts]) =>
      `${isCaller(graph, frame) ? "as caller" : title.toLowerCase()} ${withShare(graph, amounts, 0)}`,
  );
  if (!frame.parent) facts.splice(0, 2, formatAmount(graph, frame.total[0] ?? 0));
  if (frame.total.length > 1)
    facts.splice(
      1,
      1,
      `baseline ${withShare(graph, frame.total, 1)}`,
      `change ${change(graph, frame.total)}`,
    );
  return facts.join(", ");
}

function Origin({ frame }: { frame: Frame }): JSX.Element | null {
  const { label } = frame;
  if (!label.kind) return null;
  const words = isMarker(label) ? [] : [label.module, placeOf(label)];
  words.push(KIND_TITLES[label.kind] + (frame.isInlined ? ", inlined" : ""));
  return <div class="muted">{words.filter(Boolean).join(" · ")}</div>;
}

export function Facts({ graph, box }: { graph: Graph; box: Box }): JSX.Element {
  const { frame, narrow } = box;
  const isCompared = frame.total.length > 1;
  const rows: [string, Amounts][] = narrow
    ? [["Together", narrow.total]]
    : isCaller(graph, frame)
      ? [["As caller", frame.total]]
      : rowsOf(graph, frame);
  if (narrow?.found?.some(Boolean)) rows.push(["Matched", narrow.found]);
  return (
    <div class="flame-facts">
      <strong>{narrow ? NARROW_TITLE : frame.label.fullName || frame.label.name}</strong>
      {!narrow && <Origin frame={frame} />}
      <table>
        <tr class="muted">
          <td />
          <td>{graph.metric}</td>
          {isCompared && ["Baseline", "Change"].map((title) => <td>{title}</td>)}
        </tr>
        {rows.map(([title, amounts]) => (
          <tr>
            <td class="muted">{title}</td>
            {amounts.map((_, side) => (
              <td>{withShare(graph, amounts, side)}</td>
            ))}
            {isCompared && <td>{change(graph, amounts)}</td>}
          </tr>
        ))}
      </table>
      {isCompared && !narrow && !frame.isChanged && (
        <div class="muted">The change is within the noise of sampling.</div>
      )}
    </div>
  );
}
