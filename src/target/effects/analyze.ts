import type { Node } from 'libpg-query';
import type { Queryable } from '../../postgres/connection.js';
import type { WriteKind } from '../table.js';
import { CatalogCache } from './catalog-cache.js';
import type { Effects } from './effects.js';
import { type Fingerprint, takeFingerprint } from './fingerprint.js';
import { type Context, Walk } from './walk.js';
import { walkCasts } from './walk-routines.js';
import { parseStatements, walkStatement } from './walk-sql.js';
import { walkRead, walkWrite } from './walk-tables.js';

/** What one step runs. */
export type Subject =
  | {
      readonly kind: 'table';
      readonly oid: number;
      readonly does: readonly ('read' | WriteKind)[];
      /** The columns that an update may set. */
      readonly sets: readonly string[] | 'all';
      /** The columns that an insert always gives, so that their defaults do not run. */
      readonly given: readonly string[];
    }
  /** With `$1`, `$2`, … for its parameters. */
  | { readonly kind: 'sql'; readonly text: string };

export interface Analysis {
  /** In the order of the subjects. */
  readonly effects: readonly Effects[];
  readonly fingerprint: Fingerprint;
}

/**
 * Finds all that each subject may do, through whatever it sets off. It only reads, and must run in a repeatable-read
 * transaction with the role and search path of the steps. Give the subjects in the order in which they run.
 */
export async function analyze(db: Queryable, subjects: readonly Subject[]): Promise<Analysis> {
  // On a large catalog the planner overrates these queries, and compiling one would take far longer than running it.
  await db.query('set local jit = off');

  const catalog = new CatalogCache();
  for (const subject of subjects) {
    if (subject.kind === 'table') catalog.relations.get(subject.oid);
    else catalog.statements(subject.text);
  }

  let effects: Effects[] = [];
  while (await catalog.load(db)) {
    let mayHaveCreated = false;
    effects = subjects.map((subject) => {
      const walk = new Walk(catalog, mayHaveCreated);
      const found = walkSubject(walk, subject);
      mayHaveCreated = walk.mayHaveCreated;
      return found;
    });
  }

  return { effects, fingerprint: await takeFingerprint(db, catalog) };
}

function walkSubject(walk: Walk, subject: Subject): Effects {
  const { role, searchPath } = walk.catalog.session;
  const context: Context = {
    path: [],
    resolver: { role, searchPath },
    isPrinted: false,
    certain: true,
    counted: false,
    inOwnStatement: true,
  };

  if (subject.kind === 'table') walkTableStep(walk, subject, context);
  else {
    const statements = parseStatements(walk, subject.text, context);
    walk.runsUserSql = true;
    walk.isPreparable = statements.length === 1 && statements.every(isPreparable);
    walk.writesUncounted ||= statements.some((statement) => 'CallStmt' in statement || 'DoStmt' in statement);
    for (const statement of statements) walkStatement(walk, statement, context);
  }

  walkCasts(walk, context);
  return walk.effects(subject.kind === 'table' ? walk.catalog.relations.get(subject.oid) : undefined);
}

function walkTableStep(walk: Walk, { oid, does, sets, given }: Subject & { kind: 'table' }, context: Context): void {
  const relation = walk.catalog.relations.get(oid);
  if (!relation) {
    walk.unresolved('names a table that has been dropped', context);
    return;
  }

  if (does.some((kind) => kind !== 'insert')) walkRead(walk, relation, { columns: 'all', locks: false }, context);

  const omitted = relation.columns.map((column) => column.name).filter((column) => !given.includes(column));
  for (const kind of new Set(does)) {
    if (kind === 'read') continue;
    const write = kind === 'insert' ? { sets: 'all' as const, defaults: omitted } : { sets, defaults: [] };
    walkWrite(walk, relation, { kind, ...write, isTableStep: true }, context);
  }
}

/** Whether PREPARE and EXPLAIN take the statement. */
function isPreparable(statement: Node): boolean {
  if ('SelectStmt' in statement) return statement.SelectStmt.intoClause === undefined;
  return ['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'].some((kind) => kind in statement);
}
