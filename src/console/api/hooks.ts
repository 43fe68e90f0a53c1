import { QueryCache, QueryClient, queryOptions, useQuery } from '@tanstack/react-query';
import type { OperationName, RequestOf, ResultOf } from '../../admin/operations.js';
import { ApiError, connect, perform } from './client.js';

export const REFRESH_MS = 4000;
const CALLER = ['caller'];

export const queryClient: QueryClient = new QueryClient({
  // A worker on loopback can be reached even when the browser thinks that it is offline.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (isUnauthorised(error) && queryKey[0] !== CALLER[0]) void queryClient.invalidateQueries({ queryKey: CALLER });
    },
  }),
});

export function isUnauthorised(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

export function useCaller() {
  // Asking again would clear the sign-in form of someone who has gone to fetch the token.
  return useQuery({
    queryKey: CALLER,
    queryFn: connect,
    staleTime: Infinity,
    retryOnMount: false,
    refetchOnWindowFocus: false,
  });
}

/** Reads, and reads again every few seconds while the tab is in view. `refreshMs` may depend on the last answer. */
export function useRead<Name extends OperationName>(
  name: Name,
  request: RequestOf<Name>,
  refreshMs: (result: ResultOf<Name> | undefined) => number | false = () => REFRESH_MS,
) {
  return useQuery({ ...readOptions(name, request), refetchInterval: ({ state }) => refreshMs(state.data) });
}

/** A read that may take seconds. It waits until it is wanted, and neither a timer nor a return to the tab repeats it. */
export function useSlowRead<Name extends OperationName>(name: Name, request: RequestOf<Name>, isWanted: boolean) {
  return useQuery({ ...readOptions(name, request), enabled: isWanted, refetchOnWindowFocus: false });
}

function readOptions<Name extends OperationName>(name: Name, request: RequestOf<Name>) {
  return queryOptions<ResultOf<Name>>({
    queryKey: [name, request],
    queryFn: ({ signal }) => perform(name, request, signal),
  });
}

/** Reads everything on show again. */
export function refresh(): void {
  void queryClient.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== CALLER[0] });
}

/** Changes something, after which everything on show is read again. */
export function change<Name extends OperationName>(name: Name, request: RequestOf<Name>): Promise<ResultOf<Name>> {
  return perform(name, request).finally(refresh);
}
