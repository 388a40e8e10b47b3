import { Link, Outlet, useLocation } from "@tanstack/react-router";
import * as icons from "lucide-react";
import { useEffect, useState } from "react";
import icon from "../assets/icon.svg";
import { Refusal, type Reply, useAction, useApi } from "./api.js";
import { onKey } from "./keys.js";
import { useLive } from "./live.js";
import { useInbox } from "./pages/inbox.js";
import { Join, SignIn } from "./pages/sign-in.js";
import { StartWork } from "./pages/start.js";
import { Opener } from "./ui/forms.js";
import { Loaded } from "./ui/page.js";

const MENU = {
  Workspace: [
    ["/", "Inbox", icons.Inbox],
    ["/works", "Work", icons.ListChecks],
    ["/projects", "Projects", icons.Layers],
    ["/repositories", "Repositories", icons.FolderGit2],
    ["/activity", "Activity", icons.Activity],
  ],
  Factory: [
    ["/queue", "Queue", icons.Hourglass],
    ["/backlog", "Backlog", icons.Network],
    ["/workflows", "Workflows", icons.Workflow],
    ["/approvals", "Approvals", icons.Stamp],
    ["/merges", "Merge queue", icons.GitMerge],
    ["/results", "Results", icons.Rocket],
  ],
  Administration: [
    ["/usage", "Usage", icons.ChartColumn],
    ["/providers", "Providers", icons.Cpu],
    ["/runners", "Runners", icons.Server],
    ["/people", "People", icons.Users],
    ["/settings", "Settings", icons.Settings2],
  ],
} as const;

function Menu({ onChoice }: { onChoice(): void }) {
  const inbox = useInbox().query.data;
  const needs = inbox ? inbox.needsInAll + inbox.logins.length : 0;
  return (
    <nav aria-label="Main">
      {Object.entries(MENU).map(([group, links]) => (
        <div key={group} role="group" aria-label={group}>
          <span className="group" aria-hidden>
            {group}
          </span>
          {links.map(([to, name, Icon]) => (
            <Link key={to} to={to} onClick={onChoice} activeOptions={{ exact: to === "/", includeSearch: false }}>
              <Icon size={16} aria-hidden /> {name}
              {to === "/" && needs > 0 && <span className="badge">{needs}</span>}
            </Link>
          ))}
        </div>
      ))}
    </nav>
  );
}

function Floor({ me }: { me: Reply<"me"> }) {
  const connected = useLive();
  const [open, setOpen] = useState(false);
  const signOut = useAction("signOut", () => location.replace("/"));
  useEffect(() => {
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, []);
  return (
    <div className="floor">
      <a className="skip button" href="#main">
        Skip to the page
      </a>
      <header className={`side ${open ? "open" : ""}`}>
        <Link className="brand" to="/" onClick={() => setOpen(false)}>
          <img src={icon} alt="" width={24} height={24} /> jidoka
        </Link>
        {me.role === "owner" && (
          <Opener
            label={
              <>
                <icons.Plus size={15} aria-hidden /> New work
              </>
            }
            title="New work"
            className="new"
            shortcut="n"
          >
            {(close) => <StartWork close={close} />}
          </Opener>
        )}
        <button className="ghost burger" aria-label="Menu" aria-expanded={open} onClick={() => setOpen(!open)}>
          <icons.Menu size={20} aria-hidden />
        </button>
        <Menu onChoice={() => setOpen(false)} />
        <div className="me">
          <span className="grow">
            <strong className="clip">{me.name}</strong>
            <span className="quiet">{me.role}</span>
          </span>
          <button className="ghost" aria-label="Sign out" title="Sign out" onClick={() => signOut.mutate({})}>
            <icons.LogOut size={16} aria-hidden />
          </button>
        </div>
      </header>
      <main id="main" tabIndex={-1}>
        {!connected && (
          <p className="notice attention banner" role="status">
            The server is away, so this page may be out of date. Reconnecting…
          </p>
        )}
        {me.demo && (
          <p className="banner quiet">
            A demo: every agent is a script, and its tokens, prices and quota are made up. The gates, tests and receipts
            are real.
          </p>
        )}
        <Outlet />
      </main>
    </div>
  );
}

export function Shell() {
  const me = useApi("me", {});
  // An error is forgotten while the question is asked again, and the form must not be.
  const [refused, setRefused] = useState(false);
  const now = me.isSuccess ? false : me.error instanceof Refusal && me.error.code === "not_signed_in" ? true : refused;
  if (now !== refused) setRefused(now);
  if (useLocation().pathname === "/join") return <Join />;
  return now ? <SignIn /> : <Loaded query={me}>{(data) => <Floor me={data} />}</Loaded>;
}
