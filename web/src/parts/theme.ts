/* The theme, for what is drawn on a canvas and so cannot follow the style sheet by itself. */
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";

export type Theme = "light" | "dark";
export const ThemeContext = createContext<Theme>("light");

/** Gives the value of a variable in theme.css, such as "--running". It changes with the theme. */
export function usePalette(): (name: string) => string {
  const theme = useContext(ThemeContext);
  return useMemo(() => {
    const style = getComputedStyle(document.documentElement);
    const known = new Map<string, string>();
    return (name) =>
      known.get(name) ?? (known.set(name, style.getPropertyValue(name)).get(name) as string);
  }, [theme]);
}
