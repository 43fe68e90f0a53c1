import { hash } from 'node:crypto';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { UsageError } from '../../errors/usage-error.js';
import type { Queryable } from '../../postgres/connection.js';
import type { StoreAccess } from '../access.js';
import type { Envelope } from '../messages/envelope.js';
import { lowerAscii, spellingsOf } from './spellings.js';

/**
 * A search has two passes. Here, each text that may hide the value behind an escape, a charset or compression is read
 * and decoded. The caller's statement then finds the plain matches itself, and the others by their digests.
 */
export type SearchValues = readonly [plain: string | null, digests: readonly string[]];

/** Where to look: a table of Rowgate's, and an expression that gives text. With none, it is `body` with its `envelope`. */
export interface Searched {
  readonly table: string;
  readonly text?: string;
  /** The column that names the type, if it is not `type`. `null` where the table has none. */
  readonly type?: string;
  readonly where?: string;
  /** It holds bodies or rows, of which a caller with a `Reach` may see a part. */
  readonly isViewed?: boolean;
}

/** Keeps a choice by id or content away from what its caller may not see, which it could otherwise spell out. */
export interface Reach {
  /** Those that it sees whole. */
  readonly types: readonly string[];
  readonly searchesReasons: boolean;
  /** The types of which it sees a part, and the text that it is shown for a body or a row of theirs. */
  readonly partly?: { readonly types: readonly string[]; view(found: Candidate): string | null } | undefined;
  /** By type, the tracked keys that it sees of those. */
  readonly trackedNames?: Readonly<Record<string, readonly string[]>>;
}

export interface Candidate {
  readonly type: string;
  readonly bytes: Buffer;
  readonly envelope: Envelope | null;
}

interface SearchRequest {
  readonly search?: string | undefined;
  readonly type?: string | undefined;
  readonly reach?: Reach | undefined;
}

export const OF_TYPE = '($1::text is null or type = $1)';

const PAGE_ROWS = 1000;
/** A longer text is fetched by itself, so that a page stays small. */
const PAGED_BYTES = 16 * 1024;

const ZLIB_STARTS = ['7801', '789c', '78da'].map((hex) => `decode('${hex}', 'hex')`).join();

/** Postgres has no text with a NUL. Any other byte is a character of Latin-1, which leaves ASCII as it is. */
const BODY_TEXT = `case when position(E'\\\\x00'::bytea in body) = 0 then convert_from(body, 'LATIN1') end`;

/**
 * A condition: the text, or else the body, holds the value.
 * @param first the number of the first of the two parameters that take the `SearchValues`
 */
export function holds({ text }: Pick<Searched, 'text'>, first: number): string {
  const digests = `$${first + 1}::text[]`;
  return `(strpos(lower((${text ?? BODY_TEXT}) collate "C"), $${first}) > 0
    or (cardinality(${digests}) > 0 and md5(${text ?? 'body'}) = any (${digests})))`;
}

/** A condition like `holds`: the part of the text or body that `Reach.partly` shows holds the value. */
export function holdsVisibly({ text }: Pick<Searched, 'text'>, first: number): string {
  const digests = `$${first + 1}::text[]`;
  return `(cardinality(${digests}) > 0 and type || ' ' || md5(${text ?? 'body'}) = any (${digests}))`;
}

/** `unreadable` counts the bodies that cannot be looked into. */
export async function prepareSearch(
  store: StoreAccess,
  { search, type, reach }: SearchRequest,
  places: readonly Searched[],
): Promise<{ values: SearchValues; unreadable: number }> {
  if (search === undefined) return { values: [null, []], unreadable: 0 };
  // An unset shell variable must not choose everything.
  if (search === '') throw new UsageError('The text to search for is empty.');

  const db = await store.database();
  const { isIn, escapes, spaced } = spellingsOf(search);
  const values = [type ?? null, escapes, /[^ -~]/.test(search), spaced];
  // An operator may search where there is no config, and so no decoder.
  const config = await store.config().catch(() => undefined);
  const decoded = new Map(config?.types.flatMap(({ name, source }) => (source.decoder ? [[name, source]] : [])));
  const digests = new Set<string>();
  let unreadable = 0;

  await db.withConnection(async (connection) => {
    await connection.begin('repeatable read');

    for (const place of places) {
      const partly = place.isViewed ? reach?.partly : undefined;

      const readWhole = [...(partly?.types ?? []), ...(place.text ? [] : decoded.keys())];

      for await (const found of candidates(connection, db.schema, place, [...values, readWhole])) {
        const { bytes } = found;
        if (partly?.types.includes(found.type)) {
          if (isIn(partly.view(found) ?? '')) digests.add(`${found.type} ${hash('md5', bytes)}`);
          continue;
        }

        const texts = place.text ? [bytes.toString()] : await bodyTexts(store, found, decoded.get(found.type));
        if (texts === undefined) unreadable++;
        else if (texts.some(isIn)) digests.add(hash('md5', bytes));
      }
    }
    await connection.commit();
  });
  return { values: [lowerAscii(search), [...digests]], unreadable };
}

/** The decoders take longer to load than most searches take. */
async function bodyTexts(store: StoreAccess, { bytes, envelope }: Candidate, source: SourceDefinition | undefined) {
  decoders ??= await import('./body-texts.js');
  const texts = await decoders.textsOf(store, bytes, envelope);
  const decoded = source && decoders.decodedText(source, bytes, envelope);
  return decoded === undefined ? texts : [decoded, ...(texts ?? [])];
}
let decoders: typeof import('./body-texts.js') | undefined;

/**
 * @param values the type, the patterns of escapes, whether the value goes beyond ASCII, the pattern of its spacing, and
 * the types that are read whatever they hold
 */
async function* candidates(
  snapshot: Queryable,
  schema: string,
  { table, text, type = 'type', where = 'true' }: Searched,
  values: readonly unknown[],
): AsyncIterable<Candidate> {
  const bytes = text ? `convert_to(${text}, 'UTF8')` : 'body';
  const read = `(${text ?? BODY_TEXT})`;
  const hasEscape = `(${read} collate "C" like any ($2) or ($3 and octet_length(${read}) > length(${read}))
    or ($4::text is not null and lower(${read} collate "C") like $4) or ${type} = any ($5::text[]))`;
  const isPacked = `envelope ->> 'contentEncoding' is not null or substr(body, 1, 2) in (${ZLIB_STARTS})`;
  // A NUL leaves a body with no text. UTF-16 has them, and so has gzip.
  const mayHide = text ? hasEscape : `body is not null and (${isPacked} or coalesce(${hasEscape}, true))`;

  await snapshot.query(
    `declare candidates no scroll cursor for
     select ctid::text, ${type} as type, case when octet_length(${bytes}) <= ${PAGED_BYTES} then ${bytes} end as bytes,
       ${text ? 'null' : "envelope - 'headers'"} as envelope
     from ${schema}.${table} where coalesce(${type} = $1::text, true) and ${where} and ${mayHide}`,
    values,
  );

  for (let count = PAGE_ROWS; count === PAGE_ROWS; ) {
    const { rows } = await snapshot.query<Partial<Candidate> & { ctid: string }>(`fetch ${PAGE_ROWS} from candidates`);
    count = rows.length;

    for (const row of rows) {
      const whole = `select ${bytes} as bytes from ${schema}.${table} where ctid = $1`;
      yield { ...row, ...(row.bytes ? {} : (await snapshot.query(whole, [row.ctid])).rows[0]) } as Candidate;
    }
  }
  await snapshot.query('close candidates');
}
