import { hash } from 'node:crypto';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { UsageError } from '../../errors/usage-error.js';
import type { StoreAccess } from '../access.js';
import { BODY_TEXT, type Candidate, Candidates, type Searched } from './candidates.js';
import { spellingsOf } from './spellings.js';

/**
 * A search has two passes. Here, each text that may hide the value behind an escape, a charset or compression is read
 * and decoded. The caller's statement then finds the plain matches itself, and the others by their digests: the list
 * holds the length and the MD5 hash of each.
 */
export type SearchValues = readonly [patterns: Patterns | null, digests: readonly string[]];
type Patterns = readonly [word: string, like: string, spaced: string | null];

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

interface SearchRequest {
  readonly search?: string | undefined;
  readonly type?: string | undefined;
  readonly reach?: Reach | undefined;
}

export const OF_TYPE = '($1::text is null or type = $1)';

/**
 * A condition: the text, or else the body, holds the value.
 * @param first the number of the first of the two parameters that take the `SearchValues`
 */
export function holds({ text }: Pick<Searched, 'text'>, first: number): string {
  const [word, like, spaced] = [1, 2, 3].map((place) => `($${first}::text[])[${place}]`);
  const lower = (read: string) => `lower((${read}) collate "C")`;
  const exact = lower(text ?? BODY_TEXT);

  // The first test is the cheapest, and few texts pass it.
  return `((strpos(${lower(text ?? "encode(body, 'escape')")}, ${word}) > 0
      and ${exact} like ${like} and (${spaced} is null or ${exact} ~ ${spaced}))
    or ${hasDigest(text ?? 'body', first)})`;
}

/** A condition like `holds`: the part of the text or body that `Reach.partly` shows holds the value. */
export function holdsVisibly({ text }: Pick<Searched, 'text'>, first: number): string {
  return hasDigest(text ?? 'body', first, "type || ' '");
}

/** Hashing takes longer than the rest of a search, so only a text of a length that was found is hashed. */
function hasDigest(read: string, first: number, prefix = "''"): string {
  const digests = `$${first + 1}::text[]`;
  return `(cardinality(${digests}) > 0 and ${prefix} || octet_length(${read})::text = any (${digests})
    and ${prefix} || md5(${read}) = any (${digests}))`;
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
  const { isIn, escapes, word, like, spaced } = spellingsOf(search);
  // An operator may search where there is no config, and so no decoder.
  const config = await store.config().catch(() => undefined);
  const decoded = new Map(config?.types.flatMap(({ name, source }) => (source.decoder ? [[name, source]] : [])));
  const digests = new Set<string>();
  let unreadable = 0;

  async function read(found: Candidate, place: Searched): Promise<void> {
    const { type, bytes } = found;
    const note = (prefix: string) => digests.add(prefix + bytes.length).add(prefix + hash('md5', bytes));
    const partly = place.isViewed ? reach?.partly : undefined;
    if (partly?.types.includes(type)) {
      if (isIn(partly.view(found) ?? '')) note(`${type} `);
      return;
    }

    const texts = place.text ? [bytes.toString()] : await bodyTexts(store, found, decoded.get(type));
    if (texts === undefined) unreadable++;
    else if (texts.some(isIn)) note('');
  }

  const readWhole = ({ isViewed, text }: Searched) => [
    ...((isViewed && reach?.partly?.types) || []),
    ...(text ? [] : decoded.keys()),
  ];

  await db.transaction(async (connection) => {
    const isBeyondAscii = /[^ -~]/.test(search);
    const sought = { type, escapes, isBeyondAscii, spacedLike: spaced === null ? null : like, readWhole };
    const candidates = new Candidates(connection, db.schema, sought);
    for await (const [found, place] of candidates.in(places)) await read(found, place);
  }, 'repeatable read');
  return { values: [[word, like, spaced], [...digests]], unreadable };
}

/** The decoders take longer to load than most searches take. */
async function bodyTexts(store: StoreAccess, { bytes, envelope }: Candidate, source: SourceDefinition | undefined) {
  decoders ??= await import('./body-texts.js');
  const texts = await decoders.textsOf(store, bytes, envelope);
  const decoded = source && decoders.decodedText(source, bytes, envelope);
  return decoded === undefined ? texts : [decoded, ...(texts ?? [])];
}
let decoders: typeof import('./body-texts.js') | undefined;
