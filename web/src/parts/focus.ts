import { useEffect } from "preact/hooks";

/** Gives a view the focus as it appears, so that its keys work at once. Not while the user is in a
 * field or a menu. */
export function useFirstFocus(find: () => HTMLElement | null | undefined): void {
  useEffect(() => {
    if (!document.activeElement?.closest("input, select, dialog, .floating"))
      find()?.focus({ preventScroll: true });
  }, []);
}
