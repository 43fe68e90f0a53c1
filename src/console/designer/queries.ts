import { keepPreviousData, skipToken, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { RouteName, RouteRequest, RouteResult } from '../../designer/protocol.js';
import { callDesigner } from '../api/designer.js';
import { queryClient } from '../api/hooks.js';

const POLL_MS = 1000;
const PAUSE_MS = 150;

const FILES = ['designer', 'files'];

export function refreshFiles(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: FILES });
}

export function useFiles() {
  return useQuery({
    queryKey: FILES,
    queryFn: ({ signal }) => callDesigner('files', {}, signal),
    refetchInterval: ({ state }) => state.data?.isWritable !== false && POLL_MS,
  });
}

/**
 * Asks the server, or nothing if there is no request. The last answer stays until the next one comes.
 * @param edition asks again whenever it changes
 */
export function useDesigner<Name extends RouteName>(name: Name, request: RouteRequest<Name> | undefined, edition = '') {
  return useQuery<RouteResult<Name>>({
    queryKey: ['designer', name, request, edition],
    queryFn: request ? ({ signal }) => callDesigner(name, request, signal) : skipToken,
    placeholderData: request && keepPreviousData,
    // A key holds a whole file, and each keystroke makes another. A trace may call out, and must not run unasked.
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
}

/** A table that needs no schema before its name is listed without one. */
export function useTableNames(isWanted = true): string[] | undefined {
  const names = useDesigner('tables', isWanted ? {} : undefined).data?.tables.map(({ name }) => name);
  const known = new Set(names);
  return names?.filter((name) => !(name.startsWith('public.') && known.has(name.slice('public.'.length))));
}

/** The value, or else the last one that there was. */
export function useLast<Value>(value: Value | undefined): Value | undefined {
  const [last, setLast] = useState(value);
  if (value !== undefined && value !== last) setLast(value);
  return value ?? last;
}

/** The value, once it has not changed for a moment. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);

  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
