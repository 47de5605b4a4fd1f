/* The keys that work everywhere, and the list of all keys. */
import "./keys.css";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { go } from "../data/place";
import { IconButton } from "../parts/icon";
import { KEY_LIST } from "./key-list";
import { views } from "./views";

/** Calls `handle` with each plain key that is not typed into something, nor taken by a view. */
function usePlainKeys(handle: (key: string) => void): void {
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      const target = event.target as Element;
      if (!isTaken && !target.closest("input, textarea, select, dialog")) handle(event.key);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}

/** 1 is the first tab, and so on. */
export function useTabKeys(): void {
  usePlainKeys((key) => {
    const view = views[Number(key) - 1];
    if (view) go({ view: view.name });
  });
}

export function KeysButton(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [show, hide] = [() => dialog.current?.showModal(), () => dialog.current?.close()];
  usePlainKeys((key) => key === "?" && show());
  return (
    <>
      <IconButton icon="keyboard" label="Keyboard shortcuts (?)" act={show} />
      <dialog
        class="keys"
        aria-label="Keyboard shortcuts"
        ref={dialog}
        onClick={({ target }) => target === dialog.current && hide()}
        onKeyDown={(event) => (event.stopPropagation(), event.key === "?" && hide())}
      >
        <header>
          <h2>Keyboard shortcuts</h2>
          <IconButton icon="close" label="Close" act={hide} />
        </header>
        <div>
          {Object.entries(KEY_LIST).map(([title, entries]) => (
            <section>
              <h3>{title}</h3>
              <dl>
                {entries.map(([keys, effect]) => (
                  <>
                    <dt>
                      {keys.split(" ").map((key) => (
                        <kbd>{key}</kbd>
                      ))}
                    </dt>
                    <dd>{effect}</dd>
                  </>
                ))}
              </dl>
            </section>
          ))}
        </div>
      </dialog>
    </>
  );
}
