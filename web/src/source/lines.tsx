/* The source pane: one of the files that the object's code comes from. */
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { format, formatShare } from "../data/format";
import { usePlace } from "../data/place";
import { Sentence } from "../parts/notice";
import type { Column, Outline, SourceFile, Spot } from "./answers";
import { extentsOf, hasOwnLines, hotLines, hottestSpot, selfOf } from "./files";
import { languageOf } from "./languages";
import { Coloured, Listing, type Drawn } from "./listing";
import { LoopBadge, vectorsOf } from "./loops";
import { Text } from "./tokenize";

const TAB_LIMIT = 3;
const LENGTH_LIMIT = 1000;

interface Props {
  outline: Outline;
  files: SourceFile[];
  spot: Spot;
  /** The lines of the selected instruction. */
  linked: Spot[];
  choose: (spot: Spot) => void;
}

function FileTabs({ outline, files, spot, choose }: Props): JSX.Element {
  const { unit, whole } = outline.metrics[0] as Column;
  const open = (file?: SourceFile) => file && choose(hottestSpot([file]) as Spot);
  const share = (file: SourceFile) => formatShare(selfOf(file.lines), whole);
  const tabs = files.slice(0, files.length > TAB_LIMIT ? TAB_LIMIT - 1 : TAB_LIMIT);
  const rest = files.slice(tabs.length);
  const current = rest.findIndex(({ id }) => id === spot.file);
  return (
    <div class="file-tabs" role="group" aria-label="Files">
      {tabs.map((file) => (
        <button
          class="quiet"
          aria-pressed={file.id === spot.file}
          title={`${file.path}\n${hasOwnLines(file) ? "" : "Inlined code. "}Self: ${format(selfOf(file.lines), unit)}`}
          onClick={() => open(file)}
        >
          <span class="clipped">{file.name}</span>
          {files.length > 1 && <span class="muted">{share(file)}</span>}
        </button>
      ))}
      {rest.length > 0 && (
        <select
          aria-label="More files"
          class={current >= 0 ? "current" : ""}
          value={current}
          onChange={(event) => open(rest[Number(event.currentTarget.value)])}
        >
          <option value={-1} hidden>
            {rest.length} more files
          </option>
          {rest.map((file, i) => (
            <option value={i} title={file.path}>
              {file.name} {share(file)}
            </option>
          ))}
        </select>
      )}
    </div>
  );
}

function Warning({ file, problem }: { file: SourceFile; problem?: string }): JSX.Element | null {
  if (file.state === "found" && !problem) return null;
  const text =
    file.state === "changed"
      ? "is newer than its program, or differs from what was compiled, so the numbers may stand by the wrong text"
      : "was not found, so only the numbers of its lines are shown";
  return (
    <div class="listing-warning" role="status">
      {problem ? (
        <Sentence text={problem} />
      ) : (
        <>
          <code>{file.name}</code> {text}.{" "}
          <Sentence text="give the source that was compiled to `attune finalize -source-search-dir DIR`" />
        </>
      )}
    </div>
  );
}

function useText(file: SourceFile) {
  const r = usePlace().get("r");
  const { value, refusal } = useAnswer<{ file: number; text: string }>(
    "source-text",
    file.state === "missing" ? undefined : { r, file: file.id },
  );
  const stored = value?.file === file.id ? value.text : "";
  const text = useMemo(() => new Text(stored, languageOf(file.name)), [stored, file.name]);
  const isWaiting = file.state !== "missing" && value?.file !== file.id && !refusal;
  return { text, isWaiting, problem: refusal?.message };
}

/** Which line each row is. A file without text has rows only for the lines that have code. */
function numberRows(file: SourceFile, textCount: number) {
  const past = file.lines.map(({ line }) => line).filter((line) => line > textCount);
  past.sort((a, b) => a - b);
  const rows = new Map(past.map((line, i) => [line, textCount + i]));
  return {
    count: textCount + past.length,
    lineOf: (row: number) => past[row - textCount] ?? row + 1,
    rowOf: (line: number) => (line <= textCount ? line - 1 : rows.get(line)),
  };
}

export function LinePane(props: Props): JSX.Element {
  const { outline, files, spot, linked, choose } = props;
  const file = files.find(({ id }) => id === spot.file) as SourceFile;
  const { text, isWaiting, problem } = useText(file);
  const { count, lineOf, rowOf } = useMemo(() => numberRows(file, text.lines.length), [file, text]);
  const [lines, extents] = useMemo(
    () => [new Map(file.lines.map((line) => [line.line, line])), extentsOf(file)],
    [file],
  );
  const hot = useMemo(() => hotLines(file, rowOf), [rowOf]);
  const selected = rowOf(spot.line);
  const reveal = useMemo(() => ({ row: selected ?? 0 }), [spot, selected, isWaiting]);
  const loops = outline.assembly?.loops.filter((loop) => loop.file === file.id) ?? [];

  const draw = (row: number): Drawn => {
    if (isWaiting) return {};
    const line = lineOf(row);
    const isLinked = linked.some((other) => other.file === file.id && other.line === line);
    const cutCount = (text.lines[row]?.length ?? 0) - LENGTH_LIMIT;
    const kinds = new Map(
      loops.filter((loop) => loop.line === line).map((loop) => [vectorsOf(loop), loop]),
    );
    return {
      class: `${outline.function ? (extents.get(line) ?? "outside") : ""} ${isLinked ? "linked" : ""}`,
      amounts: lines.get(line),
      gutter: (
        <span role="rowheader" class={`number ${lines.has(line) ? "has-code" : ""}`}>
          {line}
        </span>
      ),
      code: (
        <>
          <Coloured tokens={text.tokens(row, LENGTH_LIMIT)} />
          {cutCount > 0 && <span class="badge">{format(cutCount, "number")} more characters</span>}
          {[...kinds.values()].map((loop) => (
            <LoopBadge loop={loop}>{vectorsOf(loop)} loop</LoopBadge>
          ))}
        </>
      ),
    };
  };
  const lineless = selfOf(outline.files.flatMap((file) => file.lines.filter(({ line }) => !line)));
  const { unit, whole } = outline.metrics[0] as Column;
  return (
    <div class="pane" aria-busy={isWaiting} style={{ "--digits": `${lineOf(count - 1)}`.length }}>
      <Listing
        {...{ count, hot, selected, reveal, draw }}
        title="Source"
        noun="line"
        metrics={outline.metrics}
        hasRatios={!!outline.ratios}
        select={(row) => choose({ file: file.id, line: lineOf(row) })}
        head={
          <span role="columnheader" class="number">
            Line
          </span>
        }
        controls={<FileTabs {...props} />}
      >
        <Warning file={file} problem={problem} />
      </Listing>
      <div class="listing-foot">
        <span class="clipped path muted" title={file.path}>
          <bdi>{file.path}</bdi>
        </span>
        {lineless > 0 && (
          <span title="The compiler gave these instructions no line. The assembly shows them.">
            Without a line: {format(lineless, unit)}{" "}
            <span class="muted">{formatShare(lineless, whole)}</span>
          </span>
        )}
      </div>
    </div>
  );
}
