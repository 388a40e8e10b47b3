import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useMemo, useRef, useState } from "react";
import { type Asked, useApi } from "../api.js";
import { count } from "../format.js";
import { Loaded } from "../ui/page.js";

const LINE_HEIGHT = 20;
const WIDEST = 4000;

const linkedLine = () => Number(/^#L(\d+)$/.exec(location.hash)?.[1] ?? 0);

/** Only the lines in sight are in the page. */
function Lines({ text, name }: { text: string; name: string }) {
  const lines = useMemo(() => text.trimEnd().split("\n"), [text]);
  const scroller = useRef<HTMLDivElement>(null);
  const [marked, setMarked] = useState(linkedLine);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 20,
  });
  useEffect(() => void (marked && rows.scrollToIndex(marked - 1, { align: "center" })), []);
  const mark = (line: number) => {
    history.replaceState(history.state, "", `#L${line}`);
    setMarked(line);
  };
  return (
    <>
      <div className="log" ref={scroller} tabIndex={0} role="group" aria-label={name}>
        <div style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start }) => {
            const line = lines[index] ?? "";
            return (
              <div key={index} className={index + 1 === marked ? "marked" : undefined} style={{ top: start }}>
                <span className="gutter" onClick={() => mark(index + 1)}>
                  {index + 1}
                </span>
                {line.length > WIDEST
                  ? `${line.slice(0, WIDEST)} [${count(line.length - WIDEST, "more character")}]`
                  : line}
              </div>
            );
          })}
        </div>
      </div>
      <div className="spread quiet">
        {count(lines.length, "line")}
        {lines.length > 20 && (
          <button className="ghost" onClick={() => rows.scrollToIndex(lines.length - 1)}>
            Go to the end
          </button>
        )}
      </div>
    </>
  );
}

export const FileView = ({ file }: { file: Asked<"file"> }) => (
  <Loaded query={useApi("file", file)}>
    {({ text, cut }) => (
      <>
        {cut && <p className="notice">This is the last 16 MB. The whole file is on the server.</p>}
        {text.trim() ? <Lines text={text} name={file.name} /> : <p className="quiet">It is empty.</p>}
      </>
    )}
  </Loaded>
);
