import type { Query } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { cache } from "./api.js";

const REST_MS = 60;
const RECONNECT_MS = 1000;
/** A pause or a dead process makes no event. */
const SWEEP_MS = 20_000;
const ABOUT_A_RUN = ["run", "phase", "file"];
const STILL = ["me", "discover", "workflows", "people", "tokens", "settings", "projects"];

interface Heard {
  run: string;
  type: string;
}

function isTouched({ queryKey }: Query, { run, type }: Heard): boolean {
  const [name, input] = queryKey as [string, { run?: string }];
  if (input.run === undefined) return (type === "status" || type === "decision") && !STILL.includes(name);
  return run.startsWith(input.run) && (type !== "agent" || ABOUT_A_RUN.includes(name));
}

/** Asks again for whatever an event has changed: at once, and then one batch at a time. */
function refresher(): (event: Heard) => Promise<void> {
  const heard: Heard[] = [];
  let busy = false;
  return async (event) => {
    heard.push(event);
    if (busy) return;
    for (busy = true; heard.length > 0; await new Promise((resolve) => setTimeout(resolve, REST_MS))) {
      const batch = heard.splice(0);
      const predicate = (query: Query) => batch.some((each) => isTouched(query, each));
      // A first answer that is still on its way may be older than the event.
      await cache.cancelQueries({ predicate });
      await cache.invalidateQueries({ predicate });
    }
    busy = false;
  };
}

/** Keeps the page up to date. False while the server cannot be reached. */
export function useLive(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    const hear = refresher();
    const sweep = () => void cache.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "discover" });
    let source: EventSource | undefined;
    let retry: number | undefined;
    const connect = () => {
      clearTimeout(retry);
      source?.close();
      // A browser allows six connections to a host, so hidden tabs give theirs up.
      if (document.hidden) return;
      source = new EventSource("/api/events");
      source.addEventListener("ready", () => {
        setConnected(true);
        // An answer that is on its way may be older than the stream, so it is shown and then asked for again.
        void cache.refetchQueries({ fetchStatus: "fetching" }, { cancelRefetch: false }).then(sweep);
      });
      source.onmessage = ({ data }: MessageEvent<string>) => void hear(JSON.parse(data) as Heard);
      source.onerror = () => {
        setConnected(false);
        if (source?.readyState !== EventSource.CLOSED) return;
        void cache.invalidateQueries({ queryKey: ["me"] });
        retry = window.setTimeout(connect, RECONNECT_MS);
      };
    };
    connect();
    const sweeping = setInterval(() => document.hidden || sweep(), SWEEP_MS);
    document.addEventListener("visibilitychange", connect);
    return () => {
      clearTimeout(retry);
      clearInterval(sweeping);
      source?.close();
      document.removeEventListener("visibilitychange", connect);
    };
  }, []);
  return connected;
}

/** The time, renewed this often. */
export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}
