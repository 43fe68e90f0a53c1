import pg from 'pg';
import type { Queryable } from '../connection.js';
import { classify, isPostgresError, type PostgresError } from '../error-class.js';

/** Faults of syntax and of types. None of them says that an object is missing. */
const FAULTS = ['42601', '42702', '42725', '42803', '42804', '42846', '42P08', '42P18'];

/** Whether Postgres can work out the statement's types ahead. Any other may create or alter what the rest use. */
export function isPreparable(text: string): boolean {
  return /^[\s(]*(?:select|with|values|table|insert|update|delete|merge)\b/i.test(text);
}

/**
 * What Postgres has against a statement, which is never run. Other errors do not spoil a transaction around it.
 * @param typed check its types as well as its syntax
 */
export async function faultOf(db: Queryable, text: string, typed: boolean): Promise<PostgresError | undefined> {
  // Postgres parses all the statements of a text before it runs the first, and gets no further than that one.
  const probe = typed ? `prepare rowgate_probe as ${text}; deallocate rowgate_probe` : `select 1 / 0; ${text}`;
  const block = `begin execute ${pg.escapeLiteral(probe)};
    exception when others then if sqlstate = any ('{${FAULTS.join()}}') then raise; end if; end`;

  try {
    await db.query(`do ${pg.escapeLiteral(block)}`);
    return undefined;
  } catch (error) {
    if (isPostgresError(error) && classify(error) === 'data') return error;
    throw error;
  }
}
