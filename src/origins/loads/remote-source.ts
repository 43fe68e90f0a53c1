import type { RemoteDatabase } from '../../plan/remote-database.js';

const FETCH = { name: '', text: 'fetch 1000 from source' };

/** Hands on the rows of a query in another database, a page at a time. All are read as they were at one moment. */
export async function readRemote(
  remote: RemoteDatabase,
  timezone: string,
  query: string,
  onPage: (rows: readonly (readonly (string | null)[])[]) => Promise<void>,
): Promise<void> {
  // Its error is one of Rowgate's own database, and must not pass for an outage of the other.
  let failure: { readonly error: unknown } | undefined;

  await remote.read(timezone, async (link) => {
    await link.execute({ name: '', text: `declare source no scroll cursor for ${query}` });
    const fetch = async () => (await link.execute(FETCH)).rows;

    for (let rows = await fetch(); rows.length > 0 && !failure; rows = await fetch()) {
      await onPage(rows).catch((error: unknown) => {
        failure = { error };
      });
    }
  });
  if (failure) throw failure.error;
}
