import type { ReactNode } from "react";
import type { RouteName } from "../../../src/server/contract/routes.js";
import { type Asked, type Reply, useAction, useIsOwner } from "../api.js";
import { Form, Opener, type Values } from "./forms.js";
import { Problem } from "./page.js";

interface AskProps<Name extends RouteName> {
  route: Name;
  label: ReactNode;
  title: string;
  submit: string;
  input(values: Values): Asked<Name>;
  then?(reply: Reply<Name>): unknown;
  /** Shown in place of the form once it is done. Without it the dialog closes. */
  result?(reply: Reply<Name>): ReactNode;
  className?: string;
  shortcut?: string;
  danger?: boolean;
  children?: ReactNode;
}

function Asking<Name extends RouteName>({ close, ...ask }: AskProps<Name> & { close(): void }) {
  const action = useAction(ask.route, (reply) => {
    if (!ask.result) close();
    ask.then?.(reply);
  });
  if (action.data && ask.result) return ask.result(action.data);
  return (
    <Form
      action={action}
      submit={ask.submit}
      danger={ask.danger}
      onSubmit={(values) => action.mutate(ask.input(values))}
    >
      {ask.children}
    </Form>
  );
}

/** An owner's action that needs words or a second thought. Viewers see nothing. */
export function Ask<Name extends RouteName>(ask: AskProps<Name>) {
  const { label, title, className, shortcut } = ask;
  return (
    useIsOwner() && (
      <Opener {...{ label, title, className, shortcut }}>{(close) => <Asking {...ask} close={close} />}</Opener>
    )
  );
}

type DoProps<Name extends RouteName> = Pick<AskProps<Name>, "route" | "label" | "className" | "shortcut" | "then"> & {
  input: Asked<Name>;
};

/** An owner's action that takes one press. */
export function Do<Name extends RouteName>({ route, input, label, className, shortcut, then }: DoProps<Name>) {
  const action = useAction(route, then);
  if (!useIsOwner()) return null;
  return (
    <>
      <button
        className={className}
        aria-keyshortcuts={shortcut}
        disabled={action.isPending}
        onClick={() => action.mutate(input)}
      >
        {label}
        {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
      </button>
      <Problem error={action.error} />
    </>
  );
}
