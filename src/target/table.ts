export interface ColumnType {
  /** `pg_type.typname`, with domains resolved. The element's, for an array. */
  readonly name: string;
  /** `pg_type.typcategory`. The element's, for an array. */
  readonly category: string;
  readonly isArray: boolean;
}

export interface DataType extends ColumnType {
  /** The base type with no length, to stand after `::`. A cast with a length would cut text silently. */
  readonly cast: string;
}

export interface Column {
  readonly name: string;
  readonly type: DataType;
  readonly notNull: boolean;
  readonly hasDefault: boolean;
  /** It is a timestamp that keeps microseconds, and this role may give it a value. */
  readonly takesOwnTime: boolean;
  readonly generated: boolean;
  /** False under a collation that counts different texts as equal. */
  readonly deterministic: boolean;
}

export interface Index {
  /** The key, with null for an expression. */
  readonly columns: readonly (string | null)[];
  /** Every column that its key or its condition reads. */
  readonly reads: readonly string[];
  /** A unique index or an exclusion constraint. */
  readonly refuses: boolean;
  /** Rows clash only if `columns` are equal and not NULL. */
  readonly plain: boolean;
  /** At most one row has given values of `columns`. */
  readonly identifies: boolean;
}

export interface ForeignKey {
  readonly name: string;
  readonly child: number;
  readonly childColumns: readonly string[];
  readonly parent: number;
  readonly parentColumns: readonly string[];
}

export type WriteKind = 'insert' | 'update' | 'delete';

/** A table or view as the catalog describes it. */
export interface Table {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  /** It holds rows itself, which a view or a foreign table does not. */
  readonly stored: boolean;
  readonly mayLock: boolean;
  /** The tables whose rows it shows. A partition counts as its root. */
  readonly bases: readonly number[];
  readonly columns: readonly Column[];
  readonly indexes: readonly Index[];
  /** Those that leave it and those that reach it. */
  readonly foreignKeys: readonly ForeignKey[];
  readonly partitionKey: readonly string[];
  /** Row-level security applies to this role. */
  readonly hasPolicies: boolean;
}

export function columnOf(table: Table, name: string): Column {
  return table.columns.find((column) => column.name === name) as Column;
}
