import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icon";

const COPIED_MS = 2000;

export function CopyButton(props: {
  text: string;
  label: string;
  onCopy?: () => void;
}): JSX.Element {
  const [isCopied, setIsCopied] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setIsCopied(false), COPIED_MS);
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = () => {
    void navigator.clipboard.writeText(props.text).then(() => setIsCopied(true));
    props.onCopy?.();
  };
  return (
    <button class="quiet" onClick={copy}>
      <Icon name={isCopied ? "check" : "copy"} />
      {isCopied ? "Copied" : props.label}
    </button>
  );
}
