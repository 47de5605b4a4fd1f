/* The headline figures. */
import type { JSX } from "preact";
import { Help } from "../parts/help";
import { Notes } from "./advice";
import { Facts, valueOf } from "./facts";
import { changeOf, flatten, type Node } from "./items";

function Tile(props: { node: Node; figure: JSX.Element; lines: Node[] }): JSX.Element {
  const { name } = props.node;
  return (
    <section class="card tile" aria-label={name}>
      <h2>
        {name}&nbsp;
        <Help title={name} />
      </h2>
      {props.figure}
      <Facts nodes={props.lines} />
    </section>
  );
}

function NotesOfAll({ roots }: { roots: Node[] }): JSX.Element {
  return (
    <>
      {flatten(roots).map(({ name, notes }) => (
        <Notes about={name} notes={notes} />
      ))}
    </>
  );
}

/** A total has a tile, and so has each of its parts that has parts. */
export function Totals({ roots }: { roots: Node[] }): JSX.Element {
  const isWhole = ({ parts }: Node) => parts.length > 0;
  const tiles = roots.flatMap((root) => [
    { node: root, lines: root.parts.filter((part) => !isWhole(part)) },
    ...root.parts.filter(isWhole).map((node) => ({ node, lines: node.parts })),
  ]);
  return (
    <>
      <div class="tiles">
        {tiles.map(({ node, lines }) => (
          <Tile
            node={node}
            lines={lines}
            figure={
              <p class="figure">
                <b>{valueOf(node)}</b> <span class="muted">{node.remark}</span>
              </p>
            }
          />
        ))}
      </div>
      <NotesOfAll roots={roots} />
    </>
  );
}

/** Each total of a comparison, with its change as the figure. */
export function Changes({ roots }: { roots: Node[] }): JSX.Element {
  return (
    <>
      <div class="tiles">
        {roots.map((node) => {
          const change = changeOf(node);
          const lines = node.parts.flatMap((part) => (part === change ? part.parts : [part]));
          const figure = <p class="figure">{change ? <b>{valueOf(change)}</b> : "unavailable"}</p>;
          return <Tile node={node} lines={lines} figure={figure} />;
        })}
      </div>
      <NotesOfAll roots={roots} />
    </>
  );
}
