/* The analyses that a snapshot recommends. A button only fills in the form: it starts nothing. */
import type { JSX } from "preact";
import { hrefToConfigure } from "../configure/prefill";
import { backend } from "../data/backend";
import { format } from "../data/format";
import { Icon } from "../parts/icon";
import type { Node } from "./items";

function Recommendation({ node }: { node: Node }): JSX.Element {
  const command = node.parts.find(({ words }) => words);
  const reason = node.parts.find((part) => part !== command);
  return (
    <li>
      {backend.contents || !command?.words ? (
        <strong>{node.name}</strong>
      ) : (
        <a class="step" href={hrefToConfigure(command.words)}>
          Configure {node.name} <Icon name="onward" />
        </a>
      )}
      <p>
        <b>{format(node.value, node.unit)}</b> <span class="muted">{node.remark}</span>
      </p>
      <div>
        <p>{reason?.value}</p>
        <code class="muted">{command?.value}</code>
      </div>
    </li>
  );
}

export function Recommendations({ roots }: { roots: Node[] }): JSX.Element {
  return (
    <>
      {roots.map(({ name, parts }) => (
        <ol class="recommendations" aria-label={name}>
          {parts.map((node) => (
            <Recommendation node={node} />
          ))}
        </ol>
      ))}
    </>
  );
}
