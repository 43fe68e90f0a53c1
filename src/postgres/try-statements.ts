import type { Connection, Statement, TextResult } from './connection.js';

/** Runs a statement within a transaction that is to outlive its failure. Undefined, with nothing done, if it fails as expected. */
export async function tryStatement(
  connection: Connection,
  statement: Statement,
  values: readonly string[],
  isExpected: (error: unknown) => boolean,
): Promise<TextResult | undefined> {
  try {
    const [, answer] = await Promise.all([
      connection.query('savepoint trial'),
      connection.execute(statement, values),
      connection.query('release trial'),
    ]);
    return answer;
  } catch (error) {
    if (!isExpected(error)) throw error;
  }

  await connection.query('rollback to trial; release trial');
  return undefined;
}
