import type { Connection } from './connection.js';

/**
 * Runs statements within a transaction that is to outlive their failure. Undefined, with nothing done, if one fails as
 * expected.
 * @param send sends them all before it returns
 */
export async function tryStatements<Result>(
  connection: Connection,
  send: () => Promise<Result>,
  isExpected: (error: unknown) => boolean,
): Promise<Result | undefined> {
  try {
    const [, answer] = await Promise.all([
      connection.query('savepoint trial'),
      send(),
      connection.query('release trial'),
    ]);
    return answer;
  } catch (error) {
    if (!isExpected(error)) throw error;
  }

  await connection.query('rollback to trial; release trial');
  return undefined;
}
