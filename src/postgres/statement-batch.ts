import pg from 'pg';

export type TextRow = readonly (string | null)[];

export interface TextResult {
  readonly rows: readonly TextRow[];
  /** The first word of the command's tag. */
  readonly command: string;
  /** Null for a statement that has no count. */
  readonly rowCount: number | null;
  readonly fields: readonly { readonly name: string; readonly dataTypeID: number }[];
}

/** A statement that each connection prepares once, unless its name is empty. */
export interface Statement {
  readonly name: string;
  readonly text: string;
  /** Rows after the first are counted and not kept. */
  readonly keepsFirstRow?: boolean;
}

/** The statements that a connection has prepared, with the columns of their results. */
export type Prepared = Map<string, TextResult['fields']>;

/** Roughly how much memory the rows that a connection has read will take, once they have been decoded. */
export interface ReadMeter {
  bytes: number;
  /** Past this, rows are dropped as they arrive and their statement fails with `ReadTooMuch`. */
  limit: number;
}

export class ReadTooMuch extends Error {
  override readonly name: string = 'ReadTooMuch';
}

export interface Queued {
  readonly statement: Statement;
  readonly values: readonly (string | Buffer | null)[];
  resolve(result: TextResult): void;
  reject(error: unknown): void;
}

/** Each takes some tens of kilobytes in Postgres, and each tenant's schema has a dozen of its own. */
export const MOST_PREPARED = 5000;

const ROW_OVERHEAD_BYTES = 200;
const NO_FIELDS: TextResult['fields'] = [];
const SKIPPED = { severity: 'ERROR', code: '25P02' };

/**
 * Statements that go out under one Sync message, so that Postgres answers them all with one write. After one has
 * failed it skips the rest. Rows stay as they arrive, where pg's own query would build a parser for each column.
 *
 * It replaces the methods through which pg's client drives a query, which is why pg's version is pinned.
 */
export class StatementBatch extends pg.Query {
  readonly queued: Queued[] = [];

  /** By place in the queue: the columns of the statements that had been prepared when they were sent. */
  private readonly known: (TextResult['fields'] | undefined)[] = [];
  private answered = 0;
  private received: TextRow[] = [];
  private fields: TextResult['fields'] | undefined;
  private isCut = false;

  /** @param prepared undefined behind a pooler, where the next transaction may reach another server process */
  constructor(
    private readonly prepared: Prepared | undefined,
    private readonly meter: ReadMeter,
    private readonly onEnd: (error?: Error) => unknown,
  ) {
    super('');
  }

  override submit = (link: pg.Connection): void => {
    const parsed = new Set<string>();
    let unnamed: string | undefined;
    this.closeOldest(link);

    for (const { statement, values } of this.queued) {
      const { text } = statement;
      const name = this.prepared ? statement.name : '';
      const known = this.prepared?.get(name);
      this.known.push(known);

      if (name === '' ? unnamed !== text : !known && !parsed.has(name)) {
        // An earlier batch may have parsed it without our having heard. Closing what is not there is no error.
        if (name !== '') link.close({ type: 'S', name }, true);
        link.parse({ name, text, types: [] }, true);
        if (name === '') unnamed = text;
        else parsed.add(name);
      }
      link.bind({ statement: name, values: values as (string | Buffer | null)[] }, true);
      if (!known) link.describe({ type: 'P', name: '' }, true);
      link.execute({}, true);
    }
    link.sync();
  };

  handleRowDescription({ fields }: Pick<TextResult, 'fields'>): void {
    this.fields = fields;
  }

  handleDataRow({ fields, length }: { fields: TextRow; length: number }): void {
    if (this.received.length > 0 && this.queued[this.answered]?.statement.keepsFirstRow) return;

    this.meter.bytes += ROW_OVERHEAD_BYTES + 2 * length;
    if (this.meter.bytes > this.meter.limit) this.isCut = true;
    else this.received.push(fields);
  }

  /** The tag is such as `COMMIT`, `SELECT 3` or `INSERT 0 1`. */
  handleCommandComplete({ text: tag }: { text: string }): void {
    const known = this.known[this.answered];
    const { statement, resolve, reject } = this.queued[this.answered++] as Queued;
    const fields = known ?? this.fields ?? NO_FIELDS;
    if (!known && statement.name !== '') this.prepared?.set(statement.name, fields);

    const words = tag.split(' ');
    const count = Number(words[words.length - 1]);
    if (this.isCut) reject(new ReadTooMuch());
    else
      resolve({
        rows: this.received,
        command: words[0] as string,
        rowCount: Number.isNaN(count) ? null : count,
        fields,
      });

    this.received = [];
    this.fields = undefined;
    this.isCut = false;
  }

  handleError(error: Error): void {
    const [failed, ...rest] = this.queued.slice(this.answered);
    const fault = this.onEnd(error);
    failed?.reject(fault);
    if (rest.length === 0) return;

    // They fail as they would have if Postgres had tried them in the aborted transaction.
    const isRefusal = 'severity' in error && error.severity === 'ERROR';
    const skipped = isRefusal ? Object.assign(new Error('An earlier statement failed.'), SKIPPED) : fault;
    for (const { reject } of rest) reject(skipped);
  }

  handleReadyForQuery(): void {
    this.onEnd();
  }

  /** One that is still in use is simply prepared again. */
  private closeOldest(link: pg.Connection): void {
    const { prepared } = this;

    while (prepared && prepared.size > MOST_PREPARED) {
      const name = prepared.keys().next().value as string;
      prepared.delete(name);
      link.close({ type: 'S', name }, true);
    }
  }
}
