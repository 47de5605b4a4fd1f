/* The timeline under another view, where it can be resized or folded away. */
import type { ComponentChildren, JSX } from "preact";
import { Icon } from "../parts/icon";
import { usePreference } from "../parts/preference";
import { Split } from "../parts/split";
import { Timeline } from "../timeline/timeline";
import { Boundary } from "./boundary";

export function TimelineDock(props: {
  isWanted?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  const [isOpen, setOpen] = usePreference("timeline-open", true);
  const handle = (
    <button class="quiet timeline-handle" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
      <Icon name={isOpen ? "down" : "right"} />
      Timeline
    </button>
  );
  return (
    <>
      <Split name="timeline" direction="column" share={0.3}>
        {props.children}
        {props.isWanted && isOpen && (
          <Boundary name="timeline">
            <Timeline>{handle}</Timeline>
          </Boundary>
        )}
      </Split>
      {props.isWanted && !isOpen && <div class="toolbar timeline-folded">{handle}</div>}
    </>
  );
}
