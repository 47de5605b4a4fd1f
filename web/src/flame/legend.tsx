import type { JSX } from "preact";
import { KIND_TITLES } from "../stacks/code";
import type { Graph } from "./graph";

function Key(props: { colours: string[]; title: string; help?: string }): JSX.Element {
  return (
    <li title={props.help}>
      {props.colours.map((colour) => (
        <span class="flame-swatch" style={{ background: `var(${colour})` }} />
      ))}
      <span>{props.title}</span>
    </li>
  );
}

/** Explains the colours that the graph has. */
export function Legend({ graph }: { graph: Graph }): JSX.Element {
  const shades = (way: string) => [1, 2, 3].map((grade) => `--flame-${way}-${grade}`);
  const help = "Than the baseline, by a factor of up to 1.25, up to 2, and beyond";
  return (
    <ul class="flame-legend muted" aria-label="Legend">
      {graph.sides.length > 1 ? (
        <>
          <Key colours={shades("less").reverse()} title="Less" help={help} />
          <Key colours={["--flame-plain"]} title="Within noise" />
          <Key colours={shades("more")} title="More" help={help} />
        </>
      ) : (
        Object.entries(KIND_TITLES)
          .filter(([kind]) => graph.labels.some((label) => label.kind === kind))
          .map(([kind, title]) => <Key colours={[`--code-${kind}`]} title={title} />)
      )}
      {graph.inlined.length > 0 && (
        <li title="Their names are in italics">
          <i>Inlined</i>
        </li>
      )}
    </ul>
  );
}
