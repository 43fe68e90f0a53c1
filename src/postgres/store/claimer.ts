import { type Connection, type Statement, statement, type TextResult } from '../connection.js';
import { isPostgresError } from '../error-class.js';
import { arrayLiteral } from '../quote.js';
import { tryStatements } from '../try-statements.js';

/** For fewer keys than this, a plain insert saves less than its savepoint costs. */
const MANY_KEYS = 100;
const FIRST_STREAK = 2000;

export interface Claimed {
  readonly enabled: boolean;
  /** The keys that had a record already. */
  readonly known: readonly string[];
  /** Those of them whose record is under an erased key. They have been inserted all the same. */
  readonly erased: readonly string[];
}

/** Puts the keys of one type's messages on record. */
export class Claimer {
  private readonly skippingKnown: Statement;
  /** A third cheaper, and fails if any key is known. */
  private readonly plain: Statement;
  /** How many keys have been new since the last that was not. */
  private streak = 0;
  /** The streak after which new keys are taken for granted. Each miss is an error in Postgres's log, and raises it. */
  private trustedStreak = FIRST_STREAK;

  constructor(
    schema: string,
    private readonly type: string,
  ) {
    const insert = `
      insert into ${schema}.message_records (type, key, status, attempts, body_hash)
      select $1, unnest($2::text[]), 'succeeded', 1, unnest($3::uuid[])`;
    const enabled = `not exists (select from ${schema}.message_types where type = $1 and not enabled)`;
    // The count makes it run after the insert.
    const erased = `case when count(*) > 0 then ${schema}.erased_among($1, $2) end`;

    this.plain = statement(`with fresh as (${insert} returning 1) select ${enabled}, ${erased} from fresh`);
    this.skippingKnown = statement(`
      with fresh as (${insert} on conflict do nothing returning key)
      select ${enabled}, ${erased}, case when count(*) < cardinality($2) then coalesce(json_agg(key), '[]') end
      from fresh`);
  }

  /**
   * Records each new key as succeeded, which most will have by the commit. It waits for any other transaction that is
   * handling one of them; taking keys in order keeps two such from waiting on each other.
   */
  async claim(connection: Connection, hashes: ReadonlyMap<string, string>): Promise<Claimed> {
    const keys = [...hashes.keys()].sort();
    const values = [this.type, arrayLiteral(keys), `{${keys.map((key) => hashes.get(key)).join()}}`];

    const allNew = keys.length >= MANY_KEYS && this.streak >= this.trustedStreak;
    const answer = allNew ? await this.insertPlainly(connection, values) : undefined;
    const [enabled, matches, inserted] =
      (answer ?? (await connection.execute(this.skippingKnown, values))).rows[0] ?? [];

    const fresh = inserted ? new Set<string>(JSON.parse(inserted)) : undefined;
    this.streak = fresh ? 0 : this.streak + keys.length;

    const erased = matches ? (JSON.parse(matches) as string[]).filter((key) => fresh?.has(key) ?? true) : [];
    const known = fresh ? keys.filter((key) => !fresh.has(key)) : [];
    return { enabled: enabled === 't', known: known.concat(erased), erased };
  }

  /** Undefined, with nothing done, if a key is known. */
  private async insertPlainly(connection: Connection, values: readonly string[]): Promise<TextResult | undefined> {
    const answer = await tryStatements(connection, () => connection.execute(this.plain, values), isRepeat);
    if (!answer) this.trustedStreak *= 4;
    return answer;
  }
}

function isRepeat(error: unknown): boolean {
  return isPostgresError(error) && error.code === '23505';
}
