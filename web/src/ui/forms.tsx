import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Problem } from "./page.js";

export interface Values {
  (name: string): string;
  all(name: string): string[];
}

interface FormProps {
  action: { isPending: boolean; error: Error | null };
  submit: string;
  onSubmit(values: Values): void;
  danger?: boolean;
  children?: ReactNode;
}

/** What was typed stays in place if the server refuses it. */
export const Form = ({ action, submit, onSubmit, danger, children }: FormProps) => (
  <form
    className="form"
    onKeyDown={(event) =>
      event.key === "Enter" && (event.metaKey || event.ctrlKey) && event.currentTarget.requestSubmit()
    }
    onSubmit={(event) => {
      event.preventDefault();
      const data = new FormData(event.currentTarget);
      const all = (name: string) => data.getAll(name).map(String);
      if (!action.isPending) onSubmit(Object.assign((name: string) => all(name)[0] ?? "", { all }));
    }}
  >
    {children}
    <Problem error={action.error} />
    <button className={danger ? "danger" : "primary"} disabled={action.isPending}>
      {submit}
    </button>
  </form>
);

export const Field = ({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) => (
  <label className="field">
    <span>{label}</span>
    {children}
    {hint && <small>{hint}</small>}
  </label>
);

export const Options = ({ of }: { of: Record<string, string> }) =>
  Object.entries(of).map(([value, words]) => (
    <option key={value} value={value}>
      {words}
    </option>
  ));

/** The browser's own modal, which holds the focus and closes on Escape. */
export function Dialog({
  title,
  onClose,
  sheet,
  children,
}: {
  title: string;
  onClose(): void;
  sheet?: boolean;
  children: ReactNode;
}) {
  const [dialog, heading] = [useRef<HTMLDialogElement>(null), useId()];
  useEffect(() => {
    dialog.current?.showModal();
    (sheet ? dialog.current : dialog.current?.querySelector<HTMLElement>("textarea, input"))?.focus();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={sheet ? "sheet" : "modal"}
      tabIndex={-1}
      aria-labelledby={heading}
      onClose={onClose}
      onMouseDown={({ target }) => sheet && target === dialog.current && dialog.current.close()}
    >
      <div className="dialog-body">
        <div className="dialog-head">
          <h2 id={heading}>{title}</h2>
          <button type="button" className="ghost" aria-label="Close" onClick={() => dialog.current?.close()}>
            <X size={16} aria-hidden />
          </button>
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface OpenerProps {
  label: ReactNode;
  title: string;
  className?: string;
  /** The key that presses it. */
  shortcut?: string;
  children(close: () => void): ReactNode;
}

/** A button with the dialog that it opens. */
export function Opener({ label, title, className, shortcut, children }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button type="button" className={className} aria-keyshortcuts={shortcut} onClick={() => setOpen(true)}>
        {label}
        {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
      </button>
      {open && (
        <Dialog title={title} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
