import { QueryClientProvider } from "@tanstack/react-query";
import {
  createRootRoute,
  createRoute,
  createRouter,
  Link,
  type RouteComponent,
  RouterProvider,
} from "@tanstack/react-router";
import { createRoot } from "react-dom/client";
import { cache } from "./api.js";
import { BacklogPage } from "./pages/backlog.js";
import { ImportPage } from "./pages/import.js";
import { ApprovalsPage, InboxPage } from "./pages/inbox.js";
import { MergesPage } from "./pages/merges.js";
import { PeoplePage } from "./pages/people.js";
import { ProjectPage, ProjectsPage, RepositoriesPage } from "./pages/projects.js";
import { ProvidersPage } from "./pages/providers.js";
import { QueuePage } from "./pages/queue.js";
import { ResultsPage } from "./pages/results.js";
import { RunPage } from "./pages/run.js";
import { RunnersPage } from "./pages/runners.js";
import { SettingsPage } from "./pages/settings.js";
import { UsagePage } from "./pages/usage.js";
import { WorkflowsPage } from "./pages/workflows.js";
import { ActivityPage, WorkPage, WorksPage } from "./pages/works.js";
import { Shell } from "./shell.js";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/parts.css";
import "./styles/charts.css";
import "./styles/run.css";
import { chooseTheme, chosenTheme } from "./theme.js";
import { Page } from "./ui/page.js";

const root = createRootRoute({
  component: Shell,
  notFoundComponent: () => <Page title="There is no such page" lead={<Link to="/">Go to the inbox</Link>} />,
});

/** `keys` are what its address may carry after the question mark. */
const page = <Path extends string, Key extends string = never>(
  path: Path,
  component: RouteComponent,
  keys: Key[] = [],
) =>
  createRoute({
    getParentRoute: () => root,
    path,
    component,
    validateSearch: (given: Record<string, unknown>) =>
      Object.fromEntries(keys.filter((key) => key in given).map((key) => [key, given[key]])) as { [K in Key]?: string },
  });

const router = createRouter({
  // Plain text, where the default would read an id of digits as a number.
  parseSearch: (search) => Object.fromEntries(new URLSearchParams(search)),
  stringifySearch(search: Record<string, string | undefined>) {
    const text = String(
      new URLSearchParams(Object.entries(search).flatMap(([key, value]) => (value ? [[key, value]] : []))),
    );
    return text && `?${text}`;
  },
  routeTree: root.addChildren([
    page("/", InboxPage),
    page("/works", WorksPage, ["search", "repository", "status"]),
    page("/works/$work", WorkPage),
    page("/runs/$run", RunPage, ["tab", "phase", "file", "from", "to"]),
    page("/projects", ProjectsPage),
    page("/projects/$id", ProjectPage),
    page("/repositories", RepositoriesPage),
    page("/import", ImportPage),
    page("/activity", ActivityPage),
    page("/queue", QueuePage),
    page("/backlog", BacklogPage),
    page("/workflows", WorkflowsPage, ["repository", "name"]),
    page("/approvals", ApprovalsPage),
    page("/merges", MergesPage),
    page("/results", ResultsPage),
    page("/usage", UsagePage, ["days"]),
    page("/providers", ProvidersPage),
    page("/runners", RunnersPage),
    page("/people", PeoplePage),
    page("/settings", SettingsPage),
  ]),
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}

chooseTheme(chosenTheme());
createRoot(document.querySelector("#app") as Element).render(
  <QueryClientProvider client={cache}>
    <RouterProvider router={router} />
  </QueryClientProvider>,
);
