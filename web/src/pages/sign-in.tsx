import type { ReactNode } from "react";
import icon from "../../assets/icon.svg";
import { useAction } from "../api.js";
import { Field, Form } from "../ui/forms.js";

const Door = ({ title, children }: { title: string; children: ReactNode }) => (
  <main className="door">
    <img src={icon} alt="" width={40} height={40} />
    <h1>{title}</h1>
    {children}
  </main>
);

export function SignIn() {
  const action = useAction("signIn");
  return (
    <Door title="Sign in to jidoka">
      {location.search.includes("link=spent") && (
        <p className="notice attention">That link has been used, or has run out.</p>
      )}
      <Form
        action={action}
        submit="Sign in"
        onSubmit={(value) => action.mutate({ name: value("name"), password: value("password") })}
      >
        <Field label="Name">
          <input name="name" required autoFocus autoComplete="username" />
        </Field>
        <Field label="Password">
          <input name="password" type="password" required autoComplete="current-password" />
        </Field>
      </Form>
      <p className="quiet">
        No password yet? Open the link that <code>jidoka serve</code> prints each time it starts.
      </p>
    </Door>
  );
}

export function Join() {
  const action = useAction("join", () => location.replace("/"));
  return (
    <Door title="Choose your password">
      <Form
        action={action}
        submit="Save and sign in"
        onSubmit={(value) => action.mutate({ token: location.hash.slice(1), password: value("password") })}
      >
        <Field label="Password" hint="At least 10 characters.">
          <input name="password" type="password" required minLength={10} autoFocus autoComplete="new-password" />
        </Field>
      </Form>
    </Door>
  );
}
