import type { LucideIcon } from "lucide-react";
import { type ReactNode, useEffect } from "react";

type Children = { children?: ReactNode };

export function Page({
  title,
  lead,
  above,
  actions,
  children,
}: Children & { title: string; lead?: ReactNode; above?: ReactNode; actions?: ReactNode }) {
  useEffect(() => void (document.title = `${title} · jidoka`), [title]);
  return (
    <div className="page">
      <header className="page-head">
        <div className="grow">
          {above && <div className="crumbs">{above}</div>}
          <h1>{title}</h1>
          {lead && <div className="lead">{lead}</div>}
        </div>
        {actions && <div className="buttons">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export const Section = ({ title, aside, children }: Children & { title: string; aside?: ReactNode }) => (
  <section className="section">
    <div className="section-head">
      <h2>{title}</h2>
      {aside && <span className="quiet">{aside}</span>}
    </div>
    {children}
  </section>
);

export const Empty = ({ icon: Icon, title, children }: Children & { icon: LucideIcon; title: string }) => (
  <div className="empty">
    <Icon size={22} aria-hidden />
    <strong>{title}</strong>
    <div>{children}</div>
  </div>
);

export const Problem = ({ error }: { error: Error | null }) =>
  error && (
    <p className="notice bad text" role="alert">
      {error.message}
    </p>
  );

interface Answer<T> {
  data: T | undefined;
  error: Error | null;
  refetch(): unknown;
}

/** What was last known stays on the page while the server is away. */
export function Loaded<T>({ query, children }: { query: Answer<T>; children: (data: T) => ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) return <div className="skeleton" role="status" aria-label="Loading" />;
  return (
    <div className="empty" role="alert">
      <strong>This could not be shown</strong>
      <div className="text">{query.error.message}</div>
      <button onClick={() => query.refetch()}>Try again</button>
    </div>
  );
}

export const More = ({
  query,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}) =>
  query.hasNextPage && (
    <button className="more" disabled={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
      Show older
    </button>
  );

export const Figures = ({ figures }: { figures: [label: string, value: ReactNode, note?: string][] }) => (
  <dl className="figures">
    {figures.map(([label, value, note]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd>
          {value} {note && <small>{note}</small>}
        </dd>
      </div>
    ))}
  </dl>
);

export const Facts = ({ facts }: { facts: [label: string, value: ReactNode][] }) => (
  <dl className="facts">
    {facts.map(([label, value]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);
