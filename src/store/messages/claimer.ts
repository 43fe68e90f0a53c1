import { type Connection, type Statement, statement } from '../../postgres/connection.js';
import { IN_FAILED_TRANSACTION, isPostgresError, UNIQUE_VIOLATION } from '../../postgres/error-class.js';
import { arrayLiteral } from '../../postgres/quote.js';

import type { Tracked } from './tracked.js';

const FIRST_STREAK = 250;

export interface Claimed {
  readonly enabled: boolean;
  /** The keys that had a record already. */
  readonly known: readonly string[];
  /** Those of them whose record is under an erased key. They have been inserted all the same. */
  readonly erased: readonly string[];
}

export interface Claim {
  readonly bodyHash: string;
  /** A hash of the delivery, by which a worker with another id formula finds the record. 0 where no formula gave the key. */
  readonly origin: number;
  readonly tracked?: Tracked | undefined;
}

interface Inserts {
  readonly skippingKnown: Statement;
  /** A third cheaper, and fails if any key is known. */
  readonly plain: Statement;
}

/** How to find a record that the message got while its type had another id formula, or none. */
export interface FormerQuery {
  readonly brokerKey: string | undefined;
  readonly origin: number | undefined;
  readonly bodyHash: string;
}

/** Puts the keys of one type's messages on record. */
export class Claimer {
  private readonly untracked: Inserts;
  private readonly tracking: Inserts;
  private readonly former: Statement;
  /** How many keys have been new since the last that was not. */
  private streak = 0;
  /** The streak after which new keys are taken for granted. Each miss is an error in Postgres's log, and raises it. */
  private trustedStreak = FIRST_STREAK;

  constructor(
    schema: string,
    private readonly type: string,
  ) {
    const insert = `insert into ${schema}.message_records (type, key, status, attempts, body_hash, origin`;
    const select = "select $1, unnest($2::text[]), 'succeeded', 1, unnest($3::uuid[]), unnest($4::bigint[])";

    this.untracked = insertsOf(schema, `${insert}) ${select}`);
    // A microsecond apart, so that the messages of one batch are found in the order in which they came.
    this.tracking = insertsOf(
      schema,
      `${insert}, tracked_names, tracked_values, updated_at)
       ${select}, unnest($5::text[]), unnest($6::text[]), now() + unnest($7::int[]) * interval '1 microsecond'`,
    );
    this.former = statement(`select * from ${schema}.former_keys($1, $2, $3, $4)`);
  }

  /** The keys that were found, by the index of their query. Send it before the claim, whose records it would see. */
  async formerKeys(connection: Connection, queries: readonly FormerQuery[]): Promise<Map<number, string>> {
    if (queries.length === 0) return new Map();

    const { rows } = await connection.execute(this.former, [
      this.type,
      arrayLiteral(queries.map(({ brokerKey }) => brokerKey ?? null)),
      `{${queries.map(({ origin }) => origin ?? 'NULL').join()}}`,
      `{${queries.map(({ bodyHash }) => bodyHash).join()}}`,
    ]);
    return new Map(rows.map(([index, key]) => [Number(index), key as string]));
  }

  /**
   * Records each new key as succeeded, which most will have by the commit. It waits for any other transaction that is
   * handling one of them; taking keys in order keeps two such from waiting on each other.
   */
  async claim(connection: Connection, claims: ReadonlyMap<string, Claim>): Promise<Claimed> {
    const { keys, inserts, values } = this.encode(claims);
    const [enabled, matches, inserted] = (await connection.execute(inserts.skippingKnown, values)).rows[0] ?? [];

    const fresh = inserted ? new Set<string>(JSON.parse(inserted)) : undefined;
    const erased = matches ? (JSON.parse(matches) as string[]).filter((key) => fresh?.has(key) ?? true) : [];
    const known = fresh ? keys.filter((key) => !fresh.has(key)) : [];

    this.streak = fresh || matches || enabled !== 't' ? 0 : this.streak + keys.length;
    return { enabled: enabled === 't', known: known.concat(erased), erased };
  }

  /** So many keys have been new that the next probably are too. */
  get expectsNew(): boolean {
    return this.streak >= this.trustedStreak;
  }

  /**
   * A claim that need not be waited for. It throws unless every key is new and the type is enabled. A known key fails the
   * transaction, so that no statement behind the claim runs for a message that has been handled.
   */
  async claimNew(connection: Connection, claims: ReadonlyMap<string, Claim>): Promise<void> {
    const { inserts, values } = this.encode(claims);
    try {
      const [enabled, erased] = (await connection.execute(inserts.plain, values)).rows[0] ?? [];
      if (enabled !== 't' || erased) throw new Error('The type is disabled, or a key has been erased.');
    } catch (error) {
      const code = isPostgresError(error) ? error.code : undefined;
      if (code === UNIQUE_VIOLATION) this.trustedStreak *= 4;
      // An error of the transaction before it says nothing of the keys.
      if (code !== IN_FAILED_TRANSACTION) this.streak = 0;
      throw error;
    }
  }

  private encode(claims: ReadonlyMap<string, Claim>): { keys: string[]; inserts: Inserts; values: string[] } {
    const keys = [...claims.keys()].sort();
    const sorted = keys.map((key) => claims.get(key) as Claim);
    const hashes = `{${sorted.map(({ bodyHash }) => bodyHash).join()}}`;
    const values = [this.type, arrayLiteral(keys), hashes, `{${sorted.map(({ origin }) => origin).join()}}`];

    const isTracking = sorted.some(({ tracked }) => tracked);
    if (isTracking) values.push(...trackedColumns(claims, keys));
    return { keys, inserts: isTracking ? this.tracking : this.untracked, values };
  }
}

function insertsOf(schema: string, insert: string): Inserts {
  const enabled = `not exists (select from ${schema}.message_types where type = $1 and not enabled)`;
  // The count makes it run after the insert.
  const erased = `case when count(*) > 0 then ${schema}.erased_among($1, $2) end`;

  return {
    plain: statement(`with fresh as (${insert} returning 1) select ${enabled}, ${erased} from fresh`),
    skippingKnown: statement(`
      with fresh as (${insert} on conflict do nothing returning key)
      select ${enabled}, ${erased}, case when count(*) < cardinality($2) then coalesce(json_agg(key), '[]') end
      from fresh`),
  };
}

/** The names, the values and the place in the batch, for each of the keys. */
function trackedColumns(claims: ReadonlyMap<string, Claim>, keys: readonly string[]): string[] {
  const places = new Map<string, number>();
  for (const key of claims.keys()) places.set(key, places.size);

  const tracked = keys.map((key) => claims.get(key)?.tracked);
  return [
    arrayLiteral(tracked.map((each) => each?.names ?? null)),
    arrayLiteral(tracked.map((each) => each?.values ?? null)),
    `{${keys.map((key) => places.get(key)).join()}}`,
  ];
}
