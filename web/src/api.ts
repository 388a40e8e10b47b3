import { keepPreviousData, QueryClient, useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import type { Asked, Reply, RouteName } from "../../src/server/contract/routes.js";

/** Each route's method and path, such as "GET /api/runs/:run". The build fills it in from the API's definition. */
declare const ADDRESSES: Record<RouteName, string>;

export type { Asked, Reply };
export type RunLine = Reply<"runs">["runs"][number];
export type Need = Reply<"inbox">["needs"][number];
export type Finding = Need["findings"][number];
export type Cost = RunLine["cost"];
export type Run = Reply<"run">;
export type Phase = Run["phases"][number];

export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const cache = new QueryClient({
  // Events say when to ask again. The server is usually on this machine, so "offline" means nothing.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

async function call<Name extends RouteName>(name: Name, input: Asked<Name>): Promise<Reply<Name>> {
  const [method, pattern] = ADDRESSES[name].split(" ") as [string, string];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/:(\w+)/g, (_, key: string) => {
    const value = encodeURIComponent(String(fields.get(key)));
    fields.delete(key);
    return value;
  });
  const query = new URLSearchParams([...fields].map(([key, value]) => [key, String(value)]));
  const posted = { body: JSON.stringify(Object.fromEntries(fields)), headers: { "Content-Type": "application/json" } };
  const request = method === "POST" ? fetch(path, { method, ...posted }) : fetch(`${path}?${query}`, { method });
  const response = await request.catch(() => undefined);
  const body: unknown = await response?.json().catch(() => undefined);
  if (!response || !body) throw new Refusal("unreachable", "The server does not answer. Is jidoka serve running?");
  if (response.ok) return body as Reply<Name>;
  const { code, message } = (body as { error: Refusal }).error;
  if (code === "not_signed_in" && name !== "me") void cache.invalidateQueries({ queryKey: ["me"] });
  throw new Refusal(code, message);
}

/** `steady` keeps the last answer on the page while the next is on its way. */
export const useApi = <Name extends RouteName>(name: Name, input: Asked<Name>, { steady = false } = {}) =>
  useQuery({
    queryKey: [name, input],
    queryFn: () => call(name, input),
    placeholderData: steady ? keepPreviousData : undefined,
  });

const PAGE = 50;

/** A list that grows by pages. `cursorsOf` gives each item's `before`. */
export const usePages = <Name extends "works" | "activity">(
  name: Name,
  input: Asked<Name>,
  cursorsOf: (page: Reply<Name>) => number[],
) =>
  useInfiniteQuery({
    queryKey: [name, input, "pages"],
    queryFn: ({ pageParam }) => call(name, { ...input, limit: PAGE, before: pageParam }),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => cursorsOf(page)[PAGE - 1],
    placeholderData: keepPreviousData,
  });

export const useAction = <Name extends RouteName>(name: Name, then?: (reply: Reply<Name>) => unknown) =>
  useMutation({
    mutationFn: (input: Asked<Name>) => call(name, input),
    onSuccess: (reply) => void then?.(reply),
    onSettled: () => void cache.invalidateQueries(),
  });

export const useIsOwner = () => useApi("me", {}).data?.role === "owner";
