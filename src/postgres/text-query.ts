import pg from 'pg';

export type TextRow = readonly (string | null)[];

export interface TextResult {
  readonly rows: readonly TextRow[];
  /** Null for a statement that has no count. */
  readonly rowCount: number | null;
  readonly fields: readonly { readonly name: string; readonly dataTypeID: number }[];
}

export type Answered<Result> = (error: Error | null | undefined, result: Result) => void;

/** One statement whose rows stay as they arrive. pg's own query copies its options, and builds parsers and each row. */
export class TextQuery extends pg.Query {
  /** With no parameters, pg would otherwise send it as a simple query, which may hold several statements. */
  readonly queryMode = 'extended';

  private readonly gathered: { rows: TextRow[]; fields: TextResult['fields'] };

  /** @param name under which it is prepared, if it is to be */
  constructor(
    text: string,
    readonly name: string | undefined,
    values: readonly unknown[],
    answered: Answered<TextResult>,
  ) {
    const gathered = { rows: [], fields: [], rowCount: null as number | null };

    super(text, values as unknown[], (error, result) => {
      gathered.rowCount = result?.rowCount ?? null;
      answered(error, gathered);
    });
    this.gathered = gathered;
  }

  handleRowDescription({ fields }: Pick<TextResult, 'fields'>): void {
    this.gathered.fields = fields;
  }

  handleDataRow({ fields }: { fields: TextRow }): void {
    this.gathered.rows.push(fields);
  }
}
