import { useApi, useIsOwner } from "../api.js";
import { capital } from "../format.js";
import { Ask } from "../ui/ask.js";
import { Field, Options, type Values } from "../ui/forms.js";
import { When } from "../ui/marks.js";
import { Loaded, Page, Section } from "../ui/page.js";

const roleIn = (value: Values) => (value("role") === "owner" ? ("owner" as const) : ("viewer" as const));

const RoleField = ({ role = "viewer" }: { role?: string }) => (
  <Field label="Role">
    <select name="role" defaultValue={role}>
      <Options of={{ viewer: "Viewer: sees everything", owner: "Owner: also starts and decides" }} />
    </select>
  </Field>
);

const Secret = ({ label, value, hint }: Record<"label" | "value" | "hint", string>) => (
  <Field label={label} hint={hint}>
    <input readOnly autoFocus value={value} onFocus={({ target }) => target.select()} />
  </Field>
);

const invitation = ({ link }: { link: string }) => (
  <Secret label="One-time link" value={link} hint="Whoever opens it within 7 days chooses this person's password." />
);

const Tokens = () => (
  <Section title="API tokens" aside="for scripts">
    <Loaded query={useApi("tokens", {})}>
      {({ tokens }) =>
        tokens.length === 0 ? (
          <p className="notice">There is none. A token acts in the name of whoever made it.</p>
        ) : (
          <ul className="rows">
            {tokens.map(({ id, label, name, role, createdAt }) => (
              <li key={id} className="row">
                <span className="grow">
                  <strong className="clip">{label}</strong>
                  <span className="quiet">
                    {capital(role)} · made by {name} <When time={createdAt} />
                  </span>
                </span>
                <Ask
                  route="removeToken"
                  label="Revoke"
                  title={`Revoke ${label}?`}
                  submit="Revoke the token"
                  danger
                  input={() => ({ id })}
                >
                  <p>Scripts that use it stop working at once.</p>
                </Ask>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  </Section>
);

export function PeoplePage() {
  const actions = (
    <>
      <Ask
        route="addToken"
        label="New token"
        title="New API token"
        submit="Make the token"
        input={(value) => ({ label: value("label"), role: roleIn(value) })}
        result={({ token }) => (
          <Secret
            label="Token"
            value={token}
            hint="Copy it now: it is never shown again. Send it as Authorization: Bearer."
          />
        )}
      >
        <Field label="What is it for?">
          <input name="label" required maxLength={80} />
        </Field>
        <RoleField />
      </Ask>
      <Ask
        route="invite"
        label="Invite"
        className="primary"
        title="Invite a person"
        submit="Make the link"
        input={(value) => ({ name: value("name"), role: roleIn(value) })}
        result={invitation}
      >
        <Field label="Name">
          <input name="name" required maxLength={80} />
        </Field>
        <RoleField />
      </Ask>
    </>
  );
  return (
    <Page
      title="People and tokens"
      lead="Everybody signs in, so that every decision has a name on it."
      actions={actions}
    >
      <Section title="People">
        <Loaded query={useApi("people", {})}>
          {({ people }) => (
            <ul className="rows">
              {people.map(({ name, role, hasPassword }) => (
                <li key={name} className="row">
                  <span className="grow">
                    <strong className="clip">{name}</strong>
                    <span className="quiet">
                      {capital(role)}
                      {!hasPassword && " · no password yet"}
                    </span>
                  </span>
                  <Ask
                    route="invite"
                    label="Role and password"
                    title={name}
                    submit="Save, and make a password link"
                    input={(value) => ({ name, role: roleIn(value) })}
                    result={invitation}
                  >
                    <RoleField role={role} />
                  </Ask>
                  <Ask
                    route="removePerson"
                    label="Remove"
                    title={`Remove ${name}?`}
                    submit="Remove this person"
                    danger
                    input={() => ({ name })}
                  >
                    <p>Their sessions and tokens end. Their decisions stay in the ledger.</p>
                  </Ask>
                </li>
              ))}
            </ul>
          )}
        </Loaded>
      </Section>
      {useIsOwner() && <Tokens />}
    </Page>
  );
}
