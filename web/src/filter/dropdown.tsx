import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../parts/icon";

function Panel(props: {
  title: string;
  anchor: HTMLElement;
  close: () => void;
  children: ComponentChildren;
}): JSX.Element {
  const { anchor, close } = props;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const panel = box.current as HTMLDivElement;
    const { left, bottom } = anchor.getBoundingClientRect();
    panel.style.left = `${Math.max(Math.min(left, innerWidth - panel.offsetWidth - 8), 4)}px`;
    panel.style.top = `${bottom + 4}px`;
    panel.style.maxHeight = `${innerHeight - bottom - 12}px`;
    panel.querySelector<HTMLElement>("input:not([type=radio]), input:checked, select")?.focus();
  }, []);
  useEffect(() => {
    const leave = (event: Event) => event.composedPath().includes(anchor) || close();
    const control = new AbortController();
    for (const name of ["pointerdown", "focusin"])
      addEventListener(name, leave, { signal: control.signal });
    return () => control.abort();
  }, []);
  return (
    <div class="floating filter-panel" role="dialog" aria-label={props.title} ref={box}>
      {props.children}
    </div>
  );
}

/** A button that says what is chosen, and opens a panel to choose in. */
export function Dropdown(props: {
  title: string;
  chosen?: string;
  children: (close: () => void) => ComponentChildren;
}): JSX.Element {
  const { title, chosen } = props;
  const [isOpen, setOpen] = useState(false);
  const anchor = useRef<HTMLDivElement>(null);
  const finish = () => {
    setOpen(false);
    anchor.current?.querySelector("button")?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isOpen) return;
    event.stopPropagation();
    if (event.key === "Escape") finish();
  };
  return (
    <div class={`filter-menu ${chosen ? "set" : ""}`} ref={anchor} onKeyDown={onKeyDown}>
      <button
        class="quiet"
        aria-haspopup="dialog"
        aria-expanded={isOpen}
        title={chosen}
        onClick={() => setOpen(!isOpen)}
      >
        <span class="clipped">
          {title}
          {chosen && <b>: {chosen}</b>}
        </span>
        <Icon name="down" />
      </button>
      {isOpen && anchor.current && (
        <Panel title={title} anchor={anchor.current} close={() => setOpen(false)}>
          {props.children(finish)}
        </Panel>
      )}
    </div>
  );
}
