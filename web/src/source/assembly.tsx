/* The assembly pane. It asks only for the rows around those in sight. */
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { go, usePlace, type Parameters } from "../data/place";
import { Icon } from "../parts/icon";
import { Sentence } from "../parts/notice";
import type { Assembly, Column, Origin, Row, Spot } from "./answers";
import { INSTRUCTION } from "./languages";
import { Coloured, Listing, type Drawn } from "./listing";
import { Brackets, LoopBadge, Nest, vectorsOf } from "./loops";
import { toObject } from "./picker";
import { tokenize } from "./tokenize";

/* The rows that are asked for are those of a stride, and of one before it and two after. */
const STRIDE = 100;

interface Props {
  parameters: Parameters;
  metrics: Column[];
  hasRatios: boolean;
  assembly: Assembly;
  /** The selected line, whose instructions are marked. */
  spot?: Spot;
  /** Those of the selected instruction; none while the selection is a line's. */
  origins?: Origin[];
  link: (origins: Origin[]) => void;
  /** Undefined for a line that the source pane cannot show. */
  opener: (spot: Spot, origins: Origin[]) => (() => void) | undefined;
}

function Place(props: { origin: Origin; isShort?: boolean; open?: () => void }): JSX.Element {
  const { fileName, line, function: name } = props.origin;
  const text = !line ? "" : props.isShort ? line : `${fileName}:${line}`;
  const title = line ? `${fileName}:${line} in ${name}` : name;
  return (
    <button class="link" tabIndex={-1} title={title} disabled={!props.open} onClick={props.open}>
      <bdi>{text}</bdi>
    </button>
  );
}

function Origins({ origins = [], opener }: Props): JSX.Element {
  return (
    <span class="origins">
      {origins.map((origin, i) => (
        <>
          {i > 0 && <span class="muted">inlined at</span>}
          <button
            class="link"
            title={origin.function}
            disabled={!opener(origin, origins)}
            onClick={opener(origin, origins)}
          >
            {origin.line ? `${origin.fileName}:${origin.line}` : origin.function}
          </button>
        </>
      ))}
    </span>
  );
}

function Instruction({ row, jump }: { row: Row; jump: (row: number) => void }): JSX.Element {
  const place = usePlace();
  const { text = "", target, callee } = row;
  const name = text.includes("<") ? text.indexOf("<") : text.lastIndexOf(" ") + 1;
  if (target === undefined && !callee) return <Coloured tokens={tokenize(INSTRUCTION, text)} />;
  return (
    <>
      <Coloured tokens={tokenize(INSTRUCTION, text.slice(0, name))} />
      {callee ? (
        <a tabIndex={-1} href={place.href(toObject(callee))} title={callee.fullName}>
          {text.slice(name)}
        </a>
      ) : (
        <button class="link" tabIndex={-1} onClick={() => jump(target as number)}>
          {text.slice(name)}
        </button>
      )}
    </>
  );
}

/** The rows of the selected line, and the one to scroll to: the hottest, or else the first. */
function useLinked({ parameters, spot, assembly }: Props) {
  const { value, isStale } = useAnswer<number[]>(
    "assembly-of-line",
    spot && { ...parameters, file: spot.file, line: spot.line },
  );
  const linked = useMemo(() => new Set(value), [value]);
  const hot = useMemo(() => [...assembly.hot].sort((a, b) => b.amount - a.amount), [assembly]);
  const best = spot ? (hot.find(({ row }) => linked.has(row))?.row ?? value?.[0]) : hot[0]?.row;
  return { linked, hot, best: isStale ? undefined : best, isKnown: value !== undefined };
}

export function AssemblyPane(props: Props): JSX.Element {
  const { parameters, assembly, spot, origins, link } = props;
  const [stride, setStride] = useState(0);
  const { value, refusal, isStale } = useAnswer<{ first: number; rows: Row[] }>("assembly", {
    ...parameters,
    first: Math.max(stride - 1, 0) * STRIDE,
    count: 4 * STRIDE,
  });
  const rowAt = (index: number) => value?.rows[index - value.first];
  const { linked, hot, best, isKnown } = useLinked(props);
  const nest = useMemo(() => new Nest(assembly.loops), [assembly]);

  /* A row can be picked before it has arrived, and then its lines are told once it has. */
  const [picked, setPicked] = useState<{ row: number; isTold?: boolean }>();
  const [reveal, setReveal] = useState<{ row: number }>();
  const select = (row: number) => (setPicked({ row }), setReveal({ row }));
  const pickedRow = picked && rowAt(picked.row);
  useEffect(() => {
    if (!picked || !pickedRow || picked.isTold) return;
    link((pickedRow.block ? rowAt(picked.row + 1) : pickedRow)?.origins ?? []);
    setPicked({ ...picked, isTold: true });
  }, [picked, pickedRow]);
  useEffect(() => {
    if (origins && picked) return;
    setPicked(undefined);
    if (best !== undefined) setReveal({ row: best });
  }, [origins, best, spot]);
  const follow = () => {
    if (pickedRow?.callee) go(toObject(pickedRow.callee));
    else if (pickedRow?.target !== undefined) select(pickedRow.target);
  };

  const draw = (index: number): Drawn => {
    const row = rowAt(index);
    if (!row) return {};
    const loops = nest.around(row.loop);
    const origin = row.origins?.[0];
    const open = origin && props.opener(origin, row.origins ?? []);
    return {
      class: row.block ? "block" : linked.has(index) ? "linked" : "",
      amounts: row,
      gutter: (
        <>
          <span role="rowheader" class="address">
            {row.address ?? `Block ${row.block}`}
          </span>
          <span role="gridcell" class="origin">
            {origin && (
              <Place
                origin={origin}
                isShort={origin.file === spot?.file || !assembly.hasSeveralFiles}
                open={open && (() => (setPicked({ row: index, isTold: true }), open()))}
              />
            )}
          </span>
          <Brackets loops={loops} row={index} />
        </>
      ),
      code: (
        <>
          {!row.block && <Instruction row={row} jump={select} />}
          {loops
            .filter(({ first }) => first === index)
            .reverse()
            .map((loop) => (
              <>
                <LoopBadge loop={loop}>
                  {vectorsOf(loop)} loop
                  {loop.line > 0 &&
                    ` at ${loop.file === spot?.file ? "line " : `${loop.fileName}:`}${loop.line}`}
                </LoopBadge>
                <span class="facts">{loop.facts.replace(/^scalar(; |$)/, "")}</span>
              </>
            ))}
        </>
      ),
    };
  };
  const widths = {
    "--address": Math.max(assembly.highestAddress.length, `Block ${assembly.rowCount >> 2}`.length),
    "--origin": assembly.hasSeveralFiles ? 13 : spot ? 5 : 0,
    "--lanes": nest.depth,
  };
  return (
    <div class="pane" aria-busy={isStale} style={widths}>
      <Listing
        {...{ hot, reveal, select, follow, draw }}
        title="Assembly"
        noun="instruction"
        count={assembly.rowCount}
        metrics={props.metrics}
        hasRatios={props.hasRatios}
        selected={picked?.row}
        onScroll={(row) => setStride(Math.floor(row / STRIDE))}
        head={
          <>
            <span role="columnheader" class="address">
              Address
            </span>
            <span role="columnheader" class="origin">
              {spot && "Line"}
            </span>
            <span role="columnheader" class="lanes" aria-label="Loops" />
          </>
        }
        controls={
          <span class="clipped muted">
            {spot &&
              isKnown &&
              `${linked.size || "No"} instruction${linked.size === 1 ? "" : "s"} of line ${spot.line}`}
          </span>
        }
      >
        {refusal && (
          <div class="listing-warning" role="status">
            <Sentence text={refusal.message} />
          </div>
        )}
      </Listing>
      <div class="listing-foot">
        {origins?.length ? (
          <Origins {...props} />
        ) : (
          <span class="clipped muted" title={assembly.note}>
            <Icon name="info" /> {assembly.note}
          </span>
        )}
      </div>
    </div>
  );
}
