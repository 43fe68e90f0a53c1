import { hash } from 'node:crypto';
import type { Connection } from '../postgres/connection.js';
import { arrayLiteral } from '../postgres/quote.js';
import { cleanText } from '../values/clean-text.js';
import type { Checker, RowToCheck } from './checker.js';

const LONGEST_KEY = 64;
const LONGEST_FAILURE = 2000;

/** A temporary table of (row_id text, check_index, failure), complete once the pre-scan has ended. */
export const VIOLATIONS = 'pg_temp.rowgate_violations';
const KEYS = 'pg_temp.rowgate_keys';

/** Checks more rows than memory holds, part by part, in one transaction. Postgres keeps what is found, and the keys. */
export class PreScan {
  private storing: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly connection: Connection,
    private readonly checker: Checker,
  ) {}

  static async begin(connection: Connection, checker: Checker): Promise<PreScan> {
    await connection.query(`
      create temp table ${VIOLATIONS} (row_id text, check_index integer, failure text) on commit drop;
      create temp table ${KEYS} (row_id text, check_index integer, key text collate "C") on commit drop`);
    return new PreScan(connection, checker);
  }

  /** Returns while Postgres is still storing the part. */
  async add(ids: readonly string[], rows: readonly RowToCheck[]): Promise<void> {
    await this.storing;
    const { violations, keys } = await this.checker.examine(this.connection, rows);

    const statements = [...keys].map(([check, texts]) =>
      this.connection.query(
        `insert into ${KEYS} select id, $1, key from unnest($2::text[], $3::text[]) as given (id, key)
         where key is not null`,
        [check, arrayLiteral(ids), arrayLiteral(texts.map(shortened))],
      ),
    );
    // A row that does not fit its fields counts towards `maxErrors`, though it breaks no check.
    const mistyped = rows.flatMap(({ isMistyped }, row) => (isMistyped ? { row, check: null, failure: null } : []));
    const broken = [...violations, ...mistyped];
    if (broken.length > 0) {
      statements.push(
        this.connection.query(`insert into ${VIOLATIONS} select * from unnest($1::text[], $2::int[], $3::text[])`, [
          arrayLiteral(broken.map(({ row }) => ids[row] ?? null)),
          broken.map(({ check }) => check),
          arrayLiteral(broken.map(({ failure }) => (failure ? cleanText(failure, LONGEST_FAILURE) : null))),
        ]),
      );
    }

    this.storing = Promise.all(statements);
    // A failure shows at the next call.
    this.storing.catch(() => {});
  }

  async end(): Promise<void> {
    await this.storing;
    await this.connection.query(`
      insert into ${VIOLATIONS} (row_id, check_index)
      select row_id, check_index
      from (select row_id, check_index, count(*) over (partition by key, check_index) as sharers from ${KEYS}) counted
      where sharers > 1`);
  }
}

function shortened(key: string | undefined): string | null {
  return key !== undefined && key.length > LONGEST_KEY ? hash('sha256', key, 'base64') : (key ?? null);
}
