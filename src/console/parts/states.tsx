import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { When } from './when.js';

/** Shows what was read. When reading it again fails, the last answer stays on show, and is marked as old. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, dataUpdatedAt, refetch } = query;
  const error = useLastingError(query);
  if (data === undefined && !error) return <p className="loading">Loading…</p>;

  return (
    <>
      <Problem error={error}>
        {data !== undefined && (
          <span>
            What you see is from <When at={new Date(dataUpdatedAt).toISOString()} />.
          </span>
        )}
        <button type="button" onClick={() => refetch()}>
          Try again
        </button>
      </Problem>
      {data !== undefined && children(data)}
    </>
  );
}

/** The last read that ended failed. It stays so while the next is under way. */
export function hasFailed({ errorUpdatedAt, dataUpdatedAt }: UseQueryResult): boolean {
  return errorUpdatedAt > dataUpdatedAt;
}

/** A query that has no data drops its error each time that it tries again. This keeps it until an answer comes. */
function useLastingError({ error, errorUpdatedAt, isPending }: UseQueryResult): Error | null {
  const [last, setLast] = useState({ error, errorUpdatedAt });
  if (error && error !== last.error) setLast({ error, errorUpdatedAt });

  return isPending && errorUpdatedAt === last.errorUpdatedAt ? last.error : error;
}

export function Problem({ error, children }: { error: Error | null; children?: ReactNode }) {
  if (!error) return null;

  return (
    <div className="notice bad" role="alert">
      <span className="grow text">{error.message}</span>
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}
