import pg from 'pg';
import type { Connection } from '../postgres/connection.js';
import { classify, isPostgresError, type PostgresError } from '../postgres/error-class.js';
import { tryStatements } from '../postgres/try-statements.js';

/** Faults of syntax and of types. None of them says that an object is missing. */
const FAULTS = ['42601', '42702', '42725', '42803', '42804', '42846', '42P08', '42P18'];

/**
 * What Postgres has against a statement, which is never run.
 * @param typed check its types as well as its syntax
 */
export async function faultOf(
  connection: Connection,
  text: string,
  typed: boolean,
): Promise<PostgresError | undefined> {
  // Postgres parses all the statements of a text before it runs the first, and gets no further than that one.
  const probe = typed ? `prepare rowgate_probe as ${text}; deallocate rowgate_probe` : `select 1 / 0; ${text}`;
  const block = `begin execute ${pg.escapeLiteral(probe)};
    exception when others then if sqlstate = any ('{${FAULTS.join()}}') then raise; end if; end`;

  return refusalBy(connection, () => connection.query(`do ${pg.escapeLiteral(block)}`));
}

/** What Postgres has against some statements or what they name. The transaction goes on. */
export async function refusalBy(
  connection: Connection,
  send: () => Promise<unknown>,
): Promise<PostgresError | undefined> {
  let refusal: PostgresError | undefined;
  await tryStatements(connection, send, (error) => {
    if (isPostgresError(error) && ['data', 'mismatch'].includes(classify(error))) refusal = error;
    return refusal !== undefined;
  });
  return refusal;
}
