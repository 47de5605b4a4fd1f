/* Source and assembly side by side, and the selection that links them. */
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { adjust, usePlace, type Parameters } from "../data/place";
import { useFirstFocus } from "../parts/focus";
import { Notice, Sentence } from "../parts/notice";
import { Split } from "../parts/split";
import type { Origin, Outline, Reason, Spot } from "./answers";
import { AssemblyPane } from "./assembly";
import { hottestSpot, orderFiles, readSpot, spellSpot } from "./files";
import { LinePane } from "./lines";

export type Shown = "both" | "source" | "assembly";

function Lack({ what, reason }: { what: string; reason: Reason }): JSX.Element {
  return (
    <div class="listing-warning" role="status">
      <strong>No {what}.</strong> <Sentence text={reason.text} />{" "}
      {reason.hint && <Sentence text={reason.hint} />}
    </div>
  );
}

export function Panes(props: {
  outline: Outline;
  parameters: Parameters;
  shown: Shown;
}): JSX.Element {
  const { outline, parameters, shown } = props;
  const { assembly, noSource, noAssembly } = outline;
  const files = useMemo(() => orderFiles(outline), [outline]);
  const line = usePlace().get("line");
  const [choiceCount, setChoiceCount] = useState(0);
  const spot = useMemo(
    () => readSpot(files, line) ?? hottestSpot(files),
    [files, line, choiceCount],
  );
  const [origins, setOrigins] = useState<Origin[]>();

  const canShow = (wanted: Spot) => wanted.line > 0 && files.some(({ id }) => id === wanted.file);
  const choose = (wanted: Spot, ofInstruction?: Origin[]) => {
    setOrigins(ofInstruction);
    setChoiceCount(choiceCount + 1);
    adjust({ line: spellSpot(files, wanted) });
  };
  /* The file stays while it has a line of the instruction, so that the source does not leap about. */
  const link = (all: Origin[]) => {
    const usable = all.filter(canShow);
    const wanted = usable.find(({ file }) => file === spot?.file) ?? usable[0];
    if (wanted) choose(wanted, all);
    else setOrigins(all);
  };
  const opener = (wanted: Spot, all: Origin[]) =>
    canShow(wanted) ? () => choose(wanted, all) : undefined;

  const box = useRef<HTMLDivElement>(null);
  useFirstFocus(() => box.current?.querySelector<HTMLElement>("[role=grid]"));

  if (noSource && !assembly) return <Notice {...noSource} />;
  const source = spot && (shown !== "assembly" || !assembly) && (
    <LinePane {...{ outline, files, spot, choose }} linked={origins ?? []} />
  );
  const code = assembly && (shown !== "source" || !spot) && (
    <AssemblyPane
      {...{ parameters, assembly, spot, origins, link, opener }}
      metrics={outline.metrics}
      hasRatios={!!outline.ratios}
    />
  );
  return (
    <div class="pane" ref={box}>
      {noSource && <Lack what="source" reason={noSource} />}
      {noAssembly && shown !== "source" && <Lack what="assembly" reason={noAssembly} />}
      {/* Side by side, more metrics would leave no room for the code. */}
      <Split
        name="assembly"
        direction={outline.metrics.length > 1 || outline.ratios ? "column" : "row"}
        share={0.5}
      >
        {source || code}
        {source && code}
      </Split>
    </div>
  );
}
