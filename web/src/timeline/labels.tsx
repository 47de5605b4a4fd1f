/* The names beside the rows. That of a thread, process or CPU filters by it. */
import type { JSX } from "preact";
import { backend } from "../data/backend";
import { format, type Unit } from "../data/format";
import { go, usePlace } from "../data/place";
import { Icon } from "../parts/icon";
import type { Row, Viewport } from "./rows";

function Label({ row, y, unit }: { row: Row; y: number; unit: Unit }): JSX.Element {
  const filters = usePlace().list("filter");
  const { title, detail, filter } = row.label;
  const amount = row.track?.amount;
  const kind = row.track ? (row.track.parent === undefined ? "" : "minor") : "heading";
  const common = {
    class: `label ${kind} ${row.isPinned ? "pinned" : ""} ${row.track?.isDropped ? "dropped" : ""}`,
    style: { top: y, height: row.height, paddingLeft: 10 + 12 * row.indent },
  };
  const name = `${title} ${detail ?? ""}`.trim();
  const content = (
    <>
      <span class="clipped">{title}</span>
      <span class="detail clipped">{detail}</span>
      {typeof amount === "number" && <span class="amount">{format(amount, unit)}</span>}
    </>
  );
  if (!filter)
    return (
      <div {...common} title={name}>
        {content}
      </div>
    );
  const isOn = filters.includes(filter);
  const toggle = ({ ctrlKey, metaKey, shiftKey }: MouseEvent) => {
    const column = filter.slice(0, filter.indexOf("=") + 1);
    const adds = isOn || ctrlKey || metaKey || shiftKey;
    const others = filters.filter((old) => (adds ? old !== filter : !old.startsWith(column)));
    go({ filter: isOn ? others : [...others, filter] });
  };
  return (
    <button
      {...common}
      aria-pressed={isOn}
      title={`${name}\nClick to filter by it, with Ctrl to add it`}
      onClick={toggle}
    >
      {content}
    </button>
  );
}

export function Labels({ viewport, unit }: { viewport: Viewport; unit: Unit }): JSX.Element {
  const isFiltered = usePlace().get("time-filter");
  return (
    <div class="labels">
      <div class="corner muted">
        {backend.contents ? (
          "Drag over a time to zoom"
        ) : isFiltered ? (
          <button
            class="quiet"
            title="Escape does this too"
            onClick={() => go({ "time-filter": undefined })}
          >
            <Icon name="close" />
            Clear the selection
          </button>
        ) : (
          "Drag over a time to filter"
        )}
      </div>
      {viewport.shown.map((row) => (
        <Label key={row.top} row={row} y={viewport.y(row)} unit={unit} />
      ))}
    </div>
  );
}
