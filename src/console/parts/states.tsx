import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { When } from './when.js';

/** Shows what was read. When reading it again fails, the last answer stays on show, and is marked as old. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, dataUpdatedAt, refetch } = query;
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
