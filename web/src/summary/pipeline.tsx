/* A core's slots: a band in which each part is as wide as its share, over the same tree as a list. */
import "./pipeline.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { backend } from "../data/backend";
import { usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Help } from "../parts/help";
import { Icon } from "../parts/icon";
import { Notes } from "./advice";
import { valueOf } from "./facts";
import { flatten, type Node } from "./items";

interface Opening {
  isOpen(node: Node): boolean;
  toggle(node: Node): void;
}

/** Less than this is left over by rounding and by estimates, and is no missing part. */
const LEAST_GAP = 3;

const shareOf = ({ value }: Node) => (typeof value === "number" ? value : 0);
const colourOf = (index: number) => ({ "--part": `var(--slots-${Math.min(index, 4)})` });

/** Parts that are shares of something else, such as cycles, do not divide their parent. */
function bandOf({ parts, ratio }: Node): Node[] {
  const divides = parts.every((part) => part.ratio?.measure === ratio?.measure);
  return divides ? parts.filter(({ value }) => value !== null) : [];
}

function Band(props: { nodes: Node[]; whole: number; opening: Opening; isTop?: boolean }) {
  const { nodes, whole, opening, isTop } = props;
  const sum = nodes.reduce((total, node) => total + shareOf(node), 0);
  const scale = whole - sum < LEAST_GAP ? sum : whole;
  const width = (share: number) => `${(100 * share) / scale}%`;
  return (
    <div class="band">
      {nodes.map((node, i) => {
        const isOpen = opening.isOpen(node);
        if (shareOf(node) === 0) return null;
        return (
          <div style={{ width: width(shareOf(node)), ...(isTop && colourOf(i)) }}>
            <button
              tabIndex={-1}
              title={`${node.name}: ${valueOf(node)} ${node.remark ?? ""}`}
              disabled={node.parts.length === 0}
              onClick={() => opening.toggle(node)}
            >
              <span class="clipped">{node.name}</span>
              <b class="clipped">
                {node.ratio?.isFlagged && <Icon name="flag" />} {valueOf(node)}
              </b>
            </button>
            {isOpen && bandOf(node).length > 0 && (
              <Band nodes={bandOf(node)} whole={shareOf(node)} opening={opening} />
            )}
          </div>
        );
      })}
      {scale > sum && (
        <div class="gap clipped" title="Not accounted for" style={{ width: width(scale - sum) }}>
          not accounted for
        </div>
      )}
    </div>
  );
}

/** Its column is under those of its parents, which the link opens. */
function Onward({ node, above }: { node: Node; above: string[] }): JSX.Element | null {
  const [place, { ratios }] = [usePlace(), useResult()];
  const title = node.ratio?.title;
  if (!ratios.some((ratio) => ratio.title === title)) return null;
  /* An exported file has only the columns that are shown at first. */
  if (backend.contents && above.length > 0) return null;
  const label = `Bottom-up, sorted by ${node.name}`;
  const step = { view: "bottom-up", "bottom-up-sort-desc": title, expand: above };
  return (
    <a href={place.hrefAfresh(step)} title={label} aria-label={label}>
      <Icon name="onward" />
    </a>
  );
}

function Part(props: { node: Node; above: string[]; opening: Opening }): JSX.Element {
  const { node, above, opening } = props;
  const isOpen = opening.isOpen(node);
  const inner = [...above, node.ratio?.title ?? node.name];
  return (
    <>
      <div class={node.ratio?.isFlagged ? "part high" : "part"} role="group" aria-label={node.name}>
        <span class="name" style={{ paddingLeft: 14 * above.length }}>
          {node.parts.length > 0 ? (
            <button aria-expanded={isOpen} onClick={() => opening.toggle(node)}>
              <Icon name={isOpen ? "down" : "right"} /> {node.name}
            </button>
          ) : (
            <span>{node.name}</span>
          )}
          <Help title={node.name} />
        </span>
        <span class="value">
          {node.ratio?.isFlagged && <Icon name="flag" />} <b>{valueOf(node)}</b>{" "}
          {!!node.ratio &&
            node.ratio.margin >= 0.05 &&
            `±${Math.min(node.ratio.margin, 100).toFixed(1)} `}
          {node.value !== null && above.length > 0 && node.ratio?.measure !== "% of slots" && (
            <span class="muted">{node.ratio?.measure?.replace("% ", "")}</span>
          )}
        </span>
        <span class="onward">
          <Onward node={node} above={above} />
        </span>
      </div>
      {node.value === null && <p class="muted">{node.remark}</p>}
      <Notes notes={node.notes} />
      {isOpen && node.parts.map((part) => <Part node={part} above={inner} opening={opening} />)}
    </>
  );
}

/** What is flagged starts open. */
export function Pipeline({ parts }: { parts: Node[] }): JSX.Element {
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const isOpen = (node: Node) =>
    chosen.get(node.name) ?? flatten([node]).some(({ ratio }) => ratio?.isFlagged);
  const toggle = (node: Node) => setChosen(new Map(chosen).set(node.name, !isOpen(node)));
  const opening = { isOpen, toggle };
  return (
    <div class="pipeline">
      <figure aria-hidden="true">
        <Band nodes={parts} whole={100} opening={opening} isTop />
      </figure>
      <div class="families">
        {parts.map((node, i) => (
          <div style={colourOf(i)}>
            <Part node={node} above={[]} opening={opening} />
          </div>
        ))}
      </div>
    </div>
  );
}
