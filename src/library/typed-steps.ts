import { type StepDefinition, step } from './builder.js';

type TableKind = 'seek' | 'insert' | 'update' | 'delete' | 'upsert';

type Sorted<Column extends string> = Column | `${Column} ${'asc' | 'desc' | 'ASC' | 'DESC'}`;

/** A step's options, with only these columns wherever they name one. */
type WithColumns<Options, Column extends string> = {
  [Key in keyof Options]: Key extends 'match' | 'set' | 'setOnInsert'
    ? { [Name in Column]?: NonNullable<Options[Key]>[keyof NonNullable<Options[Key]>] }
    : Key extends 'orderBy'
      ? Sorted<Column> | Sorted<Column>[]
      : Key extends 'setFrom'
        ? { object: string; except?: Column[] }
        : Options[Key];
};

/** The tables of another database are not among those that `rowgate types` writes. */
type RemoteSeek = (
  name: string,
  table: string,
  options: NonNullable<Parameters<typeof step.seek>[2]> & { connection: string },
) => StepDefinition;

export type TypedSteps<Tables> = Omit<typeof step, TableKind> & {
  readonly [Kind in TableKind]: <Table extends keyof Tables & string>(
    name: string,
    table: Table,
    options?: WithColumns<NonNullable<Parameters<(typeof step)[Kind]>[2]>, Tables[Table] & string>,
  ) => StepDefinition;
} & { readonly seek: RemoteSeek };

/**
 * `step`, but a wrong table or column is a compile error.
 *
 * ```ts
 * const step = stepsFor<Tables>();
 * step.insert('save', 'orders', { set: { order_no: 'orderNo' } });
 * ```
 *
 * @typeParam Tables the columns of each table, as `rowgate types` writes them
 */
export function stepsFor<Tables>(): TypedSteps<Tables> {
  return step as TypedSteps<Tables>;
}
