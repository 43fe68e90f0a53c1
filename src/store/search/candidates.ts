import type { Queryable } from '../../postgres/connection.js';
import { groupBy } from '../../util/group-by.js';
import type { Envelope } from '../messages/envelope.js';
import type { Spellings } from './spellings.js';

/** Where to look: a table of Rowgate's, and an expression that gives text. With none, it is `body` with its `envelope`. */
export interface Searched {
  readonly table: string;
  readonly text?: string;
  /** The column that names the type, if it is not `type`. `null` where the table has none. */
  readonly type?: string;
  readonly where?: string;
  /** It holds bodies or rows, of which a caller with a `Reach` may see a part. */
  readonly isViewed?: boolean;
  /** It is the id, the reason or the body of dead letters. An index holds those that may need decoding. */
  readonly isOfDeadLetters?: boolean;
}

export interface Candidate {
  readonly type: string;
  readonly bytes: Buffer;
  readonly envelope: Envelope | null;
}

interface Sought extends Pick<Spellings, 'escapes'> {
  readonly type: string | undefined;
  readonly isBeyondAscii: boolean;
  /** Its `like`, if its spacing may differ. Postgres does not know white space outside ASCII for what it is. */
  readonly spacedLike: string | null;
  /** The types that are read there whatever they hold. */
  readWhole(place: Searched): readonly string[];
}

const PAGE_ROWS = 1000;
/** A longer text is fetched by itself, so that a page stays small. */
const PAGED_BYTES = 16 * 1024;
/** With more, decoding them takes longer than finding them again. */
const MOST_LOCATED = 100_000;
const ZLIB_STARTS = ['7801', '789c', '78da'].map((hex) => `decode('${hex}', 'hex')`).join();

/** Postgres has no text with a NUL. Any other byte is a character of Latin-1, which leaves ASCII as it is. */
export const BODY_TEXT = `case when position(E'\\\\x00'::bytea in body) = 0 then convert_from(body, 'LATIN1') end`;

export const DEAD_LETTERS = { table: 'message_records', where: "status = 'dead'", isOfDeadLetters: true };

/** Reads the texts that may hide a value behind an escape, a charset or compression. */
export class Candidates {
  /** @param snapshot a transaction in which no row moves */
  constructor(
    private readonly snapshot: Queryable,
    private readonly schema: string,
    private readonly sought: Sought,
  ) {}

  async *in(places: readonly Searched[]): AsyncIterable<[Candidate, Searched]> {
    await this.snapshot.query('set local jit = off; set local parallel_tuple_cost = 0');

    for (const [rows, own] of groupBy(places, (place) => this.rowsOf(place))) {
      // A cursor runs in one process, and for one place. This finds the rows of them all in one parallel scan.
      const { rows: located } = await this.snapshot.query<{ ctid: string }>(
        `select ctid from ${rows} and ${this.inIndex(own)} and (${own.map(mayHide).join(' or ')}) limit ${MOST_LOCATED}`,
        this.valuesFor(own),
      );
      if (located.length === 0) continue;

      const ctids = located.length < MOST_LOCATED ? located.map(({ ctid }) => ctid) : null;
      for (const place of own) for await (const found of this.read(place, ctids)) yield [found, place];
    }
  }

  private async *read(place: Searched, ctids: readonly string[] | null): AsyncIterable<Candidate> {
    const { snapshot } = this;
    const { table, text, type = 'type' } = place;
    const bytes = text ? `convert_to(${text}, 'UTF8')` : 'body';

    await snapshot.query(
      `declare candidates no scroll cursor for
       select ctid::text, ${type} as type, case when octet_length(${bytes}) <= ${PAGED_BYTES} then ${bytes} end as bytes,
         ${text ? 'null' : "envelope - 'headers'"} as envelope
       from ${this.rowsOf(place)} and ($6::tid[] is null or ctid = any ($6)) and ${mayHide(place)}`,
      [...this.valuesFor([place]), ctids],
    );

    for (let count = PAGE_ROWS; count === PAGE_ROWS; ) {
      const { rows } = await snapshot.query<Partial<Candidate> & { ctid: string }>(
        `fetch ${PAGE_ROWS} from candidates`,
      );
      count = rows.length;

      for (const row of rows) {
        const whole = `select ${bytes} as bytes from ${this.schema}.${table} where ctid = $1`;
        yield { ...row, ...(row.bytes ? {} : (await snapshot.query(whole, [row.ctid])).rows[0]) } as Candidate;
      }
    }
    await snapshot.query('close candidates');
  }

  private rowsOf({ table, type = 'type', where = 'true' }: Searched): string {
    return `${this.schema}.${table} where coalesce(${type} = $1::text, true) and ${where}`;
  }

  private inIndex(places: readonly Searched[]): string {
    if (!places.every(({ isOfDeadLetters }) => isOfDeadLetters)) return 'true';

    const indexed = `${this.schema}.may_need_decoding(key, reason, body, envelope)`;
    return places.flatMap(this.sought.readWhole).length > 0 ? `(type = any ($5::text[]) or ${indexed})` : indexed;
  }

  private valuesFor(places: readonly Searched[]): unknown[] {
    const { type = null, escapes, isBeyondAscii, spacedLike, readWhole } = this.sought;
    return [type, escapes, isBeyondAscii, spacedLike, places.flatMap(readWhole)];
  }
}

/** A condition over the parameters that `valuesFor` gives. */
function mayHide({ text, type = 'type' }: Searched): string {
  const read = `(${text ?? BODY_TEXT})`;
  const mayBeBeyondAscii = `($3 or $4::text is not null) and octet_length(${read}) > length(${read})
    and ($3 or lower(${read} collate "C") like $4)`;
  const hasEscape = `(${read} collate "C" like any ($2) or (${mayBeBeyondAscii}) or ${type} = any ($5::text[]))`;
  const isPacked = `envelope ->> 'contentEncoding' is not null or substr(body, 1, 2) in (${ZLIB_STARTS})`;
  // A NUL leaves a body with no text. UTF-16 has them, and so has gzip.
  return text ? hasEscape : `(body is not null and (${isPacked} or coalesce(${hasEscape}, true)))`;
}
