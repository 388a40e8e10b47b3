import { useNavigate } from "@tanstack/react-router";
import { useVirtualizer } from "@tanstack/react-virtual";
import { FileDiff, Plus } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { type Run, useApi, useIsOwner } from "../api.js";
import { count } from "../format.js";
import { Options } from "../ui/forms.js";
import { Empty, Loaded } from "../ui/page.js";
import { isMoving, Revise } from "./controls.js";
import { type Diff, type Place, type Row, rowsOf } from "./diff-rows.js";
import { FindingCard } from "./findings.js";

const SIGNS = { add: "+", del: "−", same: " ", hunk: "" };

/** Kept in the browser until they are sent, so that a reload loses none. */
function useComments(key: string) {
  const [comments, setComments] = useState(
    () => JSON.parse(localStorage.getItem(key) ?? "{}") as Record<Place, string>,
  );
  const save = (next: Record<Place, string>) => {
    if (Object.keys(next).length > 0) localStorage.setItem(key, JSON.stringify(next));
    else localStorage.removeItem(key);
    setComments(next);
  };
  const drop = (place: Place) => save(Object.fromEntries(Object.entries(comments).filter(([at]) => at !== place)));
  return {
    comments,
    drop,
    clear: () => save({}),
    write: (place: Place, text: string) => save({ ...comments, [place]: text }),
  };
}

interface RowProps {
  row: Row;
  run: Run;
  /** Absent where nobody may comment. */
  notes?: ReturnType<typeof useComments>;
}

function DiffRow({ row, run, notes }: RowProps) {
  if (row.kind === "file") {
    const { path, was, added, removed, lines } = row.file;
    return (
      <div className="diff-file">
        <code className="grow">{was ? `${was} → ${path}` : path}</code>
        {lines.length === 0 && <span className="quiet">no text changed</span>}
        <span className="good">+{added}</span> <span className="bad">−{removed}</span>
      </div>
    );
  }
  if (row.kind === "finding") {
    const open = run.findings.some(({ id }) => id === row.finding.id);
    return (
      <div className="diff-note">
        <FindingCard finding={row.finding} run={open ? run.run : undefined} />
      </div>
    );
  }
  if (row.kind === "comment") {
    const text = notes?.comments[row.place] ?? "";
    return (
      <div className="diff-note spread">
        <textarea
          aria-label={`Your comment on ${row.place}`}
          placeholder="What should change here?"
          autoFocus={!text}
          value={text}
          onChange={({ target }) => notes?.write(row.place, target.value)}
        />
        <button className="ghost" onClick={() => notes?.drop(row.place)}>
          Discard
        </button>
      </div>
    );
  }
  const { line, place } = row;
  return (
    <div className={`diff-line ${line.kind}`}>
      <span className="gutter">{line.old}</span>
      <span className="gutter">{line.new}</span>
      <span className="sign">
        {SIGNS[line.kind]}
        {notes && line.kind !== "hunk" && (
          <button aria-label={`Comment on ${place}`} onClick={() => notes.write(place, notes.comments[place] ?? "")}>
            <Plus size={12} aria-hidden />
          </button>
        )}
      </span>
      <span className="source">{line.text}</span>
    </div>
  );
}

function Changes({ run, diff }: { run: Run; diff: Diff }) {
  const navigate = useNavigate();
  const notes = useComments(`comments ${run.run}`);
  const mayComment = useIsOwner() && !isMoving(run) && diff.to === diff.versions.at(-1)?.commit;
  const places = JSON.stringify(mayComment ? Object.keys(notes.comments) : []);
  const rows = useMemo(() => rowsOf(diff, new Set(JSON.parse(places) as Place[])), [diff, places]);
  const scroller = useRef<HTMLDivElement>(null);
  const view = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 22,
    overscan: 20,
  });
  const written = Object.entries(notes.comments).filter(([, text]) => text.trim());
  const versions = Object.fromEntries(diff.versions.map(({ commit, name }) => [commit, name]));
  const chooser = (side: "from" | "to", label: string) => (
    <label className="choice quiet">
      {label}
      <select
        value={diff[side]}
        onChange={({ target }) =>
          void navigate({
            to: ".",
            search: { tab: "diff", from: diff.from, to: diff.to, [side]: target.value },
            resetScroll: false,
          })
        }
      >
        <Options of={versions} />
      </select>
    </label>
  );
  return (
    <>
      <div className="buttons">
        {chooser("from", "Compare")}
        {chooser("to", "with")}
        {diff.files.length > 1 && (
          <select
            aria-label="Go to a file"
            value=""
            onChange={({ target }) => view.scrollToIndex(Number(target.value), { align: "start" })}
          >
            <option value="">{count(diff.files.length, "file")}</option>
            {rows.map(
              (row, at) =>
                row.kind === "file" && (
                  <option key={at} value={at}>
                    {row.file.path}
                  </option>
                ),
            )}
          </select>
        )}
        <span className="grow" />
        {mayComment && written.length > 0 && (
          <Revise
            run={run.run}
            className="primary"
            label={`Send ${count(written.length, "comment")}`}
            draft={written.map(([place, text]) => `${place}: ${text.trim()}`).join("\n\n")}
            then={notes.clear}
          />
        )}
      </div>
      {diff.cut && <p className="notice">This is the first 4 MB. For all of it, run: jidoka diff {run.run}</p>}
      {rows.length === 0 && (
        <Empty icon={FileDiff} title="No file differs">
          Changes appear here as each agent phase ends.
        </Empty>
      )}
      <div className="diff" ref={scroller} hidden={rows.length === 0} tabIndex={0} role="group" aria-label="Diff">
        <div style={{ height: view.getTotalSize() }}>
          {view.getVirtualItems().map(({ index, start }) => (
            <div key={index} data-index={index} ref={view.measureElement} style={{ top: start }}>
              <DiffRow row={rows[index] as Row} run={run} notes={mayComment ? notes : undefined} />
            </div>
          ))}
        </div>
      </div>
    </>
  );
}

export const DiffTab = ({ run, from, to }: { run: Run; from?: string; to?: string }) => (
  <Loaded query={useApi("diff", { run: run.run, from, to }, { steady: true })}>
    {(diff) => <Changes run={run} diff={diff} />}
  </Loaded>
);
