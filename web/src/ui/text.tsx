import { useMemo } from "react";
import { Lexer } from "marked";

/** Past this length a text is shown without typography, so that no text can make the page slow. */
const TYPESET_LIMIT = 20_000;

function Heading({ raw }: { raw: string }) {
  const marks = /^#*/.exec(raw)?.[0] ?? "";
  return (
    <>
      <span className="quiet">{marks}</span>
      {raw.slice(marks.length).trimEnd()}
    </>
  );
}

/** Somebody's Markdown, with every character kept as text. Headings and code only change their type. */
export function Prose({ text, label }: { text: string; label: string }) {
  const blocks = useMemo(() => {
    const plain = [{ type: "plain", raw: text }];
    if (text.length > TYPESET_LIMIT) return plain;
    const lexer = new Lexer();
    try {
      const tokens = lexer.blockTokens(text, []);
      // An approver must see all of it, and the lexer drops a repeated link definition.
      return tokens.map(({ raw }) => raw).join("") === text ? tokens : plain;
    } catch {
      return plain;
    }
  }, [text]);
  return (
    <div className="prose" tabIndex={0} role="group" aria-label={label}>
      {blocks.map(
        ({ type, raw }, at) =>
          type !== "space" && (
            <div key={at} className={`block-${type}`}>
              {type === "heading" ? <Heading raw={raw} /> : raw.trimEnd()}
            </div>
          ),
      )}
    </div>
  );
}

export const Code = ({ text, label }: { text: string; label: string }) => (
  <pre className="code" tabIndex={0} role="group" aria-label={label}>
    {text.trimEnd()}
  </pre>
);
