import type { Node } from 'libpg-query';
import type { Queryable } from '../../postgres/connection.js';
import { loadParser, type Name, type Parser } from '../../postgres/sql-syntax.js';
import {
  type Candidate,
  FIRST_USER_OID,
  type NameKind,
  namesQuery,
  type Relation,
  type Routine,
  relationsQuery,
  routinesQuery,
  SESSION,
  type SessionInfo,
  typesQuery,
  type UserType,
} from './catalog-rows.js';

/** Who looks a name up, and where. */
export interface Resolver {
  readonly role: string;
  /** As the setting has it. */
  readonly searchPath: string;
}

interface Lookup {
  readonly key: string;
  readonly role: string;
  readonly schemas: readonly string[];
  readonly name: string;
}

/** Rows by oid. Null stands for one that is not there. */
class Rows<Row extends { readonly oid: number }> {
  readonly wanted = new Set<number>();
  private readonly known = new Map<number, Row | null>();

  constructor(readonly query: (oids: string) => string) {}

  get(oid: number): Row | null | undefined {
    if (!this.known.has(oid)) this.wanted.add(oid);
    return this.known.get(oid);
  }

  has(oid: number): boolean {
    return this.known.has(oid);
  }

  all(): Row[] {
    return [...this.known.values()].filter((row) => row !== null);
  }

  add(rows: readonly Row[]): void {
    for (const oid of this.wanted) this.known.set(oid, null);
    for (const row of rows) this.known.set(row.oid, row);
    this.wanted.clear();
  }
}

/**
 * The part of the catalog that an analysis has asked for. What is not loaded yet is `undefined`, and comes with the
 * next `load`. So the analysis is synchronous, runs again until it lacks nothing, and costs one query each time.
 */
export class CatalogCache {
  readonly relations = new Rows<Relation>(relationsQuery);
  readonly routines = new Rows<Routine>(routinesQuery);
  readonly types = new Rows<UserType>(typesQuery);
  /** Every name that was looked up. */
  readonly lookups = new Map<string, Lookup & { readonly kind: NameKind; candidates?: readonly Candidate[] }>();

  private loadedSession: SessionInfo | undefined;
  private loadedParser: Parser | undefined;
  private wantsParser = false;
  private readonly computed = new Map<string, unknown>();

  get session(): SessionInfo {
    if (!this.loadedSession) throw new Error('The catalog has not been loaded.');
    return this.loadedSession;
  }

  find(kind: NameKind, { schema, name }: Name, resolver: Resolver): readonly Candidate[] | undefined {
    const schemas = schema === undefined ? schemasOf(resolver) : [schema];
    const key = JSON.stringify([kind, resolver.role, schemas, name]);
    if (!this.lookups.has(key)) this.lookups.set(key, { kind, key, role: resolver.role, schemas, name });
    return this.lookups.get(key)?.candidates;
  }

  userType(oid: number): UserType | null | undefined {
    return oid < FIRST_USER_OID ? null : this.types.get(oid);
  }

  /** Computes something with the parser, once for each key. What the parser refuses gives its error. */
  parsed<Result>(key: string, compute: (parser: Parser) => Result): Result | Error | undefined {
    this.wantsParser = true;
    if (this.loadedParser && !this.computed.has(key)) {
      try {
        this.computed.set(key, compute(this.loadedParser));
      } catch (error) {
        this.computed.set(key, error instanceof Error ? error : new Error(String(error)));
      }
    }
    return this.computed.get(key) as Result | Error | undefined;
  }

  statements(sql: string): Node[] | Error | undefined {
    return this.parsed(`sql ${sql}`, (parser) =>
      sql.trim() === '' ? [] : (parser.parseSync(sql).stmts ?? []).flatMap(({ stmt }) => stmt ?? []),
    );
  }

  /** Loads all that was asked for, and returns whether there was anything. */
  async load(db: Queryable): Promise<boolean> {
    const values: string[] = [];
    const parameter = (value: string, type: string): string => `$${values.push(value)}::text::${type}`;
    const parts: { query: string; take(rows: never[]): void }[] = [];

    if (!this.loadedSession) parts.push({ query: SESSION, take: ([session]) => (this.loadedSession = session) });

    for (const rows of [this.relations, this.routines, this.types]) {
      if (rows.wanted.size === 0) continue;
      const query = rows.query(parameter(`{${[...rows.wanted]}}`, 'oid[]'));
      parts.push({ query, take: (found) => rows.add(found) });
    }

    const open = [...this.lookups.values()].filter((lookup) => !lookup.candidates);
    for (const kind of new Set(open.map((lookup) => lookup.kind))) {
      const wanted = JSON.stringify(open.filter((lookup) => lookup.kind === kind));
      const take = (found: { key: string; candidates: Candidate[] }[]): void => {
        for (const { key, candidates } of found) Object.assign(this.lookups.get(key) ?? {}, { candidates });
      };
      parts.push({ query: namesQuery(kind, parameter(wanted, 'json')), take });
    }

    const needsParser = this.wantsParser && !this.loadedParser;
    if (needsParser) this.loadedParser = await loadParser();
    if (parts.length === 0) return needsParser;

    const lists = parts.map(({ query }) => `array(select to_json(part) from (${query}) part)`);
    const { rows } = await db.query<{ json: string }>(`select json_build_array(${lists.join()})::text as json`, values);
    const found: never[][] = JSON.parse(rows[0]?.json ?? '[]');
    for (const [index, part] of parts.entries()) part.take(found[index] ?? []);
    return true;
  }
}

/** The schemas of a search path, in order. A session's temporary tables play no part in a plan. */
export function schemasOf({ role, searchPath }: Resolver): string[] {
  const listed = (searchPath.match(/"(?:[^"]|"")*"|[^\s,]+/g) ?? [])
    .map((item) => (item.startsWith('"') ? item.slice(1, -1).replaceAll('""', '"') : item.toLowerCase()))
    .map((schema) => (schema === '$user' ? role : schema))
    .filter((schema) => schema !== 'pg_temp');
  return [...new Set(listed.includes('pg_catalog') ? listed : ['pg_catalog', ...listed])];
}
