import type { Connection, Queryable } from '../../postgres/connection.js';
import { DURABLE_COMMIT } from '../../postgres/durable-commit.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { Unacknowledged } from '../unacknowledged.js';
import { type Claim, type Claimed, Claimer } from './claimer.js';
import type { Envelope } from './envelope.js';
import type { RecordStatus } from './states.js';
import type { Tracked } from './tracked.js';

/** More than any batch holds. */
const MOST_PER_WRITE = 100_000;

const RECORD_COLUMNS = `status, attempts, version, replace(body_hash::text, '-', '') as "bodyHash", reached, stored, reason,
  (extract(epoch from due_at - clock_timestamp()) * 1000)::float8 as "dueInMs", origin = 0 as "isBrokersId"`;

/** A message's record, locked. */
export interface MessageRecord {
  readonly key: string;
  readonly status: RecordStatus;
  readonly attempts: number;
  readonly version: number;
  readonly bodyHash: string | null;
  /** Its key is known not to come from an id formula. */
  readonly isBrokersId: boolean | null;
  readonly reached: number;
  readonly stored: boolean;
  /** Negative once it is due. */
  readonly dueInMs: number | null;
  readonly reason: string | null;
  /** The journal of each unfinished row, by row number. */
  readonly journal: Readonly<Record<string, string>> | null;
}

/** What a record is to say. */
export interface RecordChange {
  readonly key: string;
  readonly status: RecordStatus;
  readonly attempts: number;
  readonly bodyHash: string;
  readonly reached: number;
  readonly stored: boolean;
  readonly dueInMs?: number | undefined;
  /** Puts a stored message at the end of this key's queue, unless it has a place there. */
  readonly orderKey?: string | undefined;
  readonly reason?: string | undefined;
  readonly step?: string | undefined;
  readonly code?: string | undefined;
  readonly tracked?: Tracked | undefined;
  readonly body?: Buffer | undefined;
  readonly envelope?: string | undefined;
}

type PlainColumn = Exclude<keyof RecordChange, 'body' | 'tracked'>;

export interface KeptBody<Body = Buffer | null> {
  readonly body: Body;
  readonly envelope: Envelope | null;
}

/** The table `message_records`, for one type. */
export class Records {
  /** Tells it from every other type in the database. */
  readonly name: string;
  readonly unacknowledged: Unacknowledged;
  readonly claimer: Claimer;

  constructor(
    private readonly schema: string,
    private readonly type: string,
  ) {
    this.name = `${schema} ${type}`;
    this.claimer = new Claimer(schema, type);
    this.unacknowledged = new Unacknowledged(schema, type);
  }

  async claim(connection: Connection, claims: ReadonlyMap<string, Claim>): Promise<Claimed> {
    const claimed = await this.claimer.claim(connection, claims);
    await this.unclaim(connection, claimed.erased);
    return claimed;
  }

  /** A record whose id has been erased is given under the key that it had. */
  async lock(db: Queryable, keys: readonly string[]): Promise<MessageRecord[]> {
    const given = [this.type, arrayLiteral(keys)];
    // The journal is read by a second statement, whose snapshot is taken once the locks are held.
    const [records, journals] = await Promise.all([
      db.query<MessageRecord>(
        `select key, ${RECORD_COLUMNS}
         from ${this.schema}.message_records where type = $1 and key = any ($2) order by key for update`,
        given,
      ),
      db.query<Pick<MessageRecord, 'key' | 'journal'>>(
        `select key, json_object_agg(row_number, entries) as journal
         from ${this.schema}.journal where type = $1 and key = any ($2) group by key`,
        given,
      ),
    ]);

    const byKey = new Map(journals.rows.map(({ key, journal }) => [key, journal]));
    const found = records.rows.concat(records.rows.length < keys.length ? await this.erased(db, keys) : []);
    return found.map((record) => ({ ...record, journal: byKey.get(record.key) ?? null }));
  }

  /** By key. */
  async bodies(db: Queryable, keys: readonly string[]): Promise<Map<string, KeptBody>> {
    if (keys.length === 0) return new Map();

    const { rows } = await db.query<KeptBody & { key: string }>(
      `select key, body, envelope from ${this.schema}.message_records
       where type = $1 and key = any ($2)`,
      [this.type, arrayLiteral(keys)],
    );
    return new Map(rows.map((row) => [row.key, row]));
  }

  /** These are settled for good, so they need no lock. */
  private async erased(db: Queryable, keys: readonly string[]): Promise<MessageRecord[]> {
    const { rows } = await db.query<MessageRecord>(
      `select given as key, ${RECORD_COLUMNS} from unnest($2::text[]) given, lateral (
         select * from ${this.schema}.message_records where type = $1 and key = ${this.schema}.erased_key(given) limit 1) r`,
      [this.type, arrayLiteral(keys)],
    );
    return rows;
  }

  /** Of the message with this key and body. One whose id belongs to another body is on record under a longer key. */
  async reasonOf(db: Queryable, key: string, bodyHash: string): Promise<string | undefined> {
    const { rows } = await db.query<{ reason: string | null }>(
      `select reason from ${this.schema}.message_records
       where type = $1 and starts_with(key, $2) and body_hash = $3 order by length(key) limit 1`,
      [this.type, key, bodyHash],
    );
    return rows[0]?.reason ?? undefined;
  }

  /** Locks the record again after a commit in mid-flow. False if another worker or an operator has changed it. */
  async relock(db: Queryable, key: string, version: number): Promise<boolean> {
    const { rowCount } = await db.query(
      `select from ${this.schema}.message_records where type = $1 and key = $2 and version = $3 for update`,
      [this.type, key, version],
    );
    return rowCount === 1;
  }

  /** Those of the ranges that hold a record whose work, or some of it, has been applied or will be from Postgres. */
  async applied(
    db: Queryable,
    ranges: readonly (readonly [string, string])[],
    except: readonly string[],
  ): Promise<string[]> {
    const { rows } = await db.query<{ low: string }>(
      `select low from unnest($2::text[], $3::text[]) as given (low, high) where exists (
         select from ${this.schema}.message_records r
         where type = $1 and key > low and key < high and key <> all ($4) and (status = 'succeeded' or stored or reached > 0
           or exists (select from ${this.schema}.journal j where j.type = $1 and j.key = r.key)))`,
      [this.type, ranges.map(([low]) => low), ranges.map(([, high]) => high), except],
    );
    return rows.map(({ low }) => low);
  }

  /** The transitions retry, wait and deadLetter, by each change's `status`. With `keep`, one that exists is left as it is. */
  async write(
    db: Queryable,
    changes: readonly RecordChange[],
    existing: 'replace' | 'keep' = 'replace',
  ): Promise<void> {
    if (changes.length === 0) return;

    const column = (name: PlainColumn): string => columnOf(changes, name);
    // As one parameter they go as they are. In an array they would go as text, at several times their size.
    const bodies = changes.flatMap(({ body }) => (body ? [body] : []));
    const replace = `update set
      (status, attempts, reached, stored, due_at, reason, step, code, body, envelope, updated_at, version, taken,
        tracked_names, tracked_values, order_key, sequence) = (
        excluded.status, excluded.attempts, excluded.reached, excluded.stored, excluded.due_at, excluded.reason,
        excluded.step, excluded.code, excluded.body, excluded.envelope, excluded.updated_at, r.version + 1,
        r.taken and excluded.stored and excluded.attempts = r.attempts,
        coalesce(excluded.tracked_names, r.tracked_names), coalesce(excluded.tracked_values, r.tracked_values),
        excluded.order_key, case when excluded.order_key is not null then coalesce(r.sequence, excluded.sequence) end)`;

    await db.query(
      `insert into ${this.schema}.message_records as r
         (type, key, status, attempts, body_hash, reached, stored, due_at, reason, step, code, body, envelope,
          tracked_names, tracked_values, updated_at, order_key, sequence)
       select $1, key, status, attempts, hash, reached, stored,
         statement_timestamp() + due_in * interval '1 ms' + place * interval '1 microsecond', reason, step, code,
         substr($16::bytea, (sum(bytes) over (order by place) - bytes)::int + 1, bytes), envelope, names, tracked,
         statement_timestamp() + place * interval '1 microsecond', order_key,
         case when order_key is not null then (select nextval($15) * ${MOST_PER_WRITE}) + place end
       from unnest($2::text[], $3::text[], $4::int[], $5::uuid[], $6::int[], $7::bool[], $8::float8[], $9::text[],
         $10::text[], $11::text[], $12::jsonb[], $13::text[], $14::int[], $17::text[], $18::text[]) with ordinality
         as given (key, status, attempts, hash, reached, stored, due_in, reason, step, code, envelope, order_key, bytes,
           names, tracked, place)
       order by key
       on conflict (type, key) do ${existing === 'keep' ? 'nothing' : replace}`,
      [
        this.type,
        ...(['key', 'status', 'attempts', 'bodyHash', 'reached', 'stored', 'dueInMs'] as const).map(column),
        ...(['reason', 'step', 'code', 'envelope', 'orderKey'] as const).map(column),
        changes.map(({ body }) => body?.length ?? null),
        `${this.schema}.arrivals`,
        bodies.length === 1 ? bodies[0] : Buffer.concat(bodies),
        changes.map(({ tracked }) => tracked?.names ?? null),
        changes.map(({ tracked }) => tracked?.values ?? null),
      ],
    );
  }

  /** For locked records of messages that have succeeded, and of which nothing is kept. It is quicker than `write`. */
  async succeed(db: Queryable, changes: readonly RecordChange[]): Promise<void> {
    if (changes.length === 0) return;

    await db.query(
      `update ${this.schema}.message_records r
       set (status, attempts, reached, stored, taken, updated_at, version) =
           ('succeeded', given.attempts, given.reached, false, false, statement_timestamp(), version + 1),
         (due_at, reason, step, code, body, envelope, order_key, sequence) = (null, null, null, null, null, null, null, null)
       from unnest($2::text[], $3::int[], $4::int[]) as given (key, attempts, reached)
       where r.type = $1 and r.key = given.key`,
      [this.type, ...(['key', 'attempts', 'reached'] as const).map((name) => columnOf(changes, name))],
    );
  }

  /** For a locked record that already holds its message, at a further commit within its job. */
  async advance(db: Queryable, { key, reached, dueInMs }: RecordChange): Promise<void> {
    await db.query(
      `update ${this.schema}.message_records
       set reached = $3, version = version + 1, due_at = statement_timestamp() + $4 * interval '1 ms'
       where type = $1 and key = $2`,
      [this.type, key, reached, dueInMs],
    );
  }

  /**
   * Whether commits that did not wait for the disk are still there, by the version that each gave a record. Locking the
   * records writes to the log, so this statement's own commit waits until all before it are durable.
   */
  async confirm(db: Queryable, versions: ReadonlyMap<string, number>): Promise<boolean> {
    if (versions.size === 0) return true;

    const { rowCount } = await db.query(
      `select ${DURABLE_COMMIT} from unnest($2::text[], $3::int[]) as given (key, version), lateral (
         select from ${this.schema}.message_records r
         where type = $1 and r.key = given.key and r.version >= given.version for key share) found`,
      [this.type, arrayLiteral([...versions.keys()]), `{${[...versions.values()]}}`],
    );
    return rowCount === versions.size;
  }

  /** Counts copies that were dropped, on locked records. A key stands in the list once for each copy. */
  async noteDuplicates(db: Queryable, keys: readonly string[]): Promise<void> {
    if (keys.length === 0) return;

    await db.query(
      `update ${this.schema}.message_records r
       set duplicates = coalesce(duplicates, 0) + copies, duplicated_at = statement_timestamp()
       from (select key, count(*) as copies from unnest($2::text[]) key group by key) given
       where r.type = $1 and r.key = any ($2) and r.key = given.key`,
      [this.type, arrayLiteral(keys)],
    );
  }

  /** Takes back the claims of messages that did not run. */
  async unclaim(db: Queryable, keys: readonly string[]): Promise<void> {
    if (keys.length === 0) return;

    const text = `delete from ${this.schema}.message_records where type = $1 and key = any ($2)`;
    await db.query(text, [this.type, arrayLiteral(keys)]);
  }
}

function columnOf(changes: readonly RecordChange[], name: PlainColumn): string {
  return arrayLiteral(changes.map((change) => change[name]?.toString() ?? null));
}
