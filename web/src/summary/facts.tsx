import type { JSX } from "preact";
import { format, formatDuration } from "../data/format";
import { Help } from "../parts/help";
import { Notes } from "./advice";
import type { Node } from "./items";

/** Times that three decimals would blur, such as a frame's, get a smaller unit. */
export function valueOf({ value, unit, purpose }: Node): string {
  if (value === null) return "unavailable";
  const isBrief =
    purpose === "detail" && unit === "seconds" && typeof value === "number" && value < 0.1;
  return isBrief ? formatDuration(value) : format(value, unit);
}

function isFlagged(node: Node): boolean {
  return !!node.ratio?.isFlagged || node.notes.some(({ hint }) => hint);
}

interface Props {
  nodes: Node[];
  /** Whether each one's advice follows it. */
  hasNotes?: boolean;
  depth?: number;
}

/** Names and values, line by line. Tables and histograms have cards of their own. */
export function Facts({ nodes, hasNotes, depth = 0 }: Props): JSX.Element {
  const lines = nodes.filter(
    (node) => !node.table && !node.histogram && (node.value !== null || node.remark),
  );
  return (
    <>
      {lines.map((node) => (
        <>
          <div
            class={isFlagged(node) ? "fact flagged" : "fact"}
            role="group"
            aria-label={node.name}
          >
            <span class="name" style={{ paddingLeft: 14 * depth }}>
              {node.name}&nbsp;
              <Help title={node.name} />
            </span>
            <span class="value">
              {valueOf(node)} {node.remark && <span class="muted">{node.remark}</span>}
            </span>
          </div>
          {hasNotes && <Notes notes={node.notes} />}
          <Facts nodes={node.parts} hasNotes={hasNotes} depth={depth + 1} />
        </>
      ))}
    </>
  );
}
