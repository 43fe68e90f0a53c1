import type { ScalarType } from '../values/convert.js';
import type { Value } from '../values/value.js';
import type { Decoder } from './extensions.js';
import type { SourceSpec } from './schema/source-schema.js';

export type FieldShape =
  | { readonly kind: 'scalar'; readonly type: ScalarType; readonly format: string | undefined }
  | { readonly kind: 'object'; readonly fields: readonly Field[] }
  | { readonly kind: 'list'; readonly element: FieldShape };

export interface Field {
  readonly name: string;
  readonly shape: FieldShape;
  readonly required: boolean;
  /** Already of the field's type. */
  readonly default: Value | undefined;
  /** Another name, else a dotted path; from the top of the body if it starts with `/`. */
  readonly from: string | undefined;
  readonly sensitive: boolean;
}

export function fieldsWithin(shape: FieldShape): readonly Field[] {
  if (shape.kind === 'scalar') return [];
  return shape.kind === 'object' ? shape.fields : fieldsWithin(shape.element);
}

export type SourceFormat = 'json' | 'jsonl' | 'csv' | 'xml';

export type CsvOptions = Readonly<NonNullable<SourceSpec['csv']>>;

/** Limits on one message. Files and tables have no limit on bytes or rows. */
export interface Limits {
  readonly bodyBytes: number;
  readonly depth: number;
  readonly rows: number;
}

/** The parts of a type's messages in which the config's own `publish` steps put sensitive values. */
export interface PublishedSecrets {
  readonly body: readonly string[];
  /** In lower case. */
  readonly headers: readonly string[];
  readonly path: boolean;
}

export interface SourceDefinition {
  readonly fields: readonly Field[];
  readonly format: SourceFormat;
  /** Reads every body and file, whatever its content type or extension. */
  readonly decoder?: { readonly name: string; readonly decode: Decoder } | undefined;
  readonly encoding: string | undefined;
  readonly root: string | undefined;
  readonly rows: string | undefined;
  readonly empty: 'ignore' | 'unreadable';
  readonly csv: CsvOptions;
  readonly timezone: string;
  readonly limits: Limits;
  readonly publishedSecrets?: PublishedSecrets;
  /** The fields are a workflow's variables, and there are no `source` settings to point to. */
  readonly isOfWorkflow?: true;
}
