import { QueryCache, QueryClient, useMutation, useQuery } from '@tanstack/react-query';
import type { OperationName, RequestOf, ResultOf } from '../../admin/operations.js';
import { ApiError, connect, perform } from './client.js';

const REFRESH_MS = 4000;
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
  return useQuery({ queryKey: CALLER, queryFn: connect, staleTime: Infinity, retryOnMount: false });
}

/** Reads, and reads again every few seconds while the tab is in view. `refreshMs` may depend on the last answer. */
export function useRead<Name extends OperationName>(
  name: Name,
  request: RequestOf<Name>,
  refreshMs: (result: ResultOf<Name> | undefined) => number | false = () => REFRESH_MS,
) {
  return useQuery<ResultOf<Name>>({
    queryKey: [name, request],
    queryFn: () => perform(name, request),
    refetchInterval: ({ state }) => refreshMs(state.data),
  });
}

/** Changes something, after which everything on show is read again. */
export function useChange<Name extends OperationName>(name: Name, onSuccess?: (result: ResultOf<Name>) => void) {
  return useMutation<ResultOf<Name>, Error, RequestOf<Name>>({
    mutationFn: (request) => perform(name, request),
    onSuccess: (result) => onSuccess?.(result),
    onSettled: () => void queryClient.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== CALLER[0] }),
  });
}
