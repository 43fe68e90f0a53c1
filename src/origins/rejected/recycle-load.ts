import { violating } from '../../checks/flow-checks.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { Part } from '../../pipeline/origin.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { typeRow } from '../../source/type-row.js';
import { idOf } from '../../store/messages/record-key.js';
import { parseJson } from '../../values/json/json.js';
import { CheckRunner } from '../loads/check-runner.js';
import { inParts } from '../loads/in-parts.js';
import { upTo } from '../loads/load-part.js';
import type { RowSource } from '../loads/row-source.js';
import { isUnchangedRow, SourceTable } from '../loads/source-table.js';
import { clashOfMend } from './committed-work.js';
import { checkAgainstLoaded } from './loaded-keys.js';
import type { Recycling, RejectedJob } from './recycling.js';
import { inputOf, loadInfo, type Rejection, selectRejections, withJournal } from './rejections.js';

const PAGE_ROWS = 1000;

/** Runs the rejected rows of a file, a table or a query again, in parts. */
export async function recycleLoad(recycling: Recycling, job: RejectedJob): Promise<void> {
  const { signal } = recycling;
  const { db, type } = recycling.pipeline;
  const firstStep = job.load?.firstStep ? type.steps.findIndex(({ name }) => name === job.load?.firstStep) : 0;

  // The good rows of a refused load are not here, and these must not load without them.
  if (job.load?.status === 'refused' || firstStep < 0) {
    recycling.skipped += job.count;
    return;
  }

  const pipeline = firstStep === 0 ? recycling.pipeline : new Pipeline(db, type, firstStep);
  const source = new RejectedRows(recycling, job, await SourceTable.open(db, type));
  const checks = new CheckRunner(db);
  const plan = await pipeline.plan();

  try {
    if (plan.type.checks.some(({ kind }) => kind === 'unique')) await checks.preScan(plan, source);

    await inParts(pipeline, source.read(db), {
      open: (session, inputs) => source.open(session, checks, inputs),
      choose: (inputs) => (type.commit === 'message' ? inputs.slice(0, 1) : inputs),
      goesOn: () => !signal?.aborted,
    });
  } finally {
    await checks.close().catch(() => {});
  }
}

class RejectedRows implements RowSource {
  /** The rejection that each row was read from. */
  private readonly origins = new WeakMap<RowInput['source'], Rejection>();
  /** The rows whose table now has another value than one that they have committed. */
  private readonly clashing = new WeakSet<RowInput['source']>();

  constructor(
    private readonly recycling: Recycling,
    private readonly job: RejectedJob,
    private readonly table: SourceTable | undefined,
  ) {}

  /** All of them, chosen or not, since any may share a key with one that is chosen. */
  async *read(db: Queryable): AsyncIterable<RowInput[]> {
    const { type, db: database } = this.recycling.pipeline;
    const { key, load } = this.job;
    const message = loadInfo(type, idOf(key), load?.source);
    const page = `and key = $2 and row_number > $3 order by row_number limit ${PAGE_ROWS}`;

    for (let after = 0; ; ) {
      const rejections = await selectRejections(db, database.schema, page, [type.name, key, after]);
      const last = rejections.at(-1);
      if (!last) return;

      const kept = rejections.map((rejection) => inputOf(type, rejection, message));
      const current = await this.table?.read(db, kept, false);

      yield rejections.map((rejection, index) => {
        const input = kept[index] as RowInput;
        // A row that is still in its table may have been mended there.
        const now = current?.get(input.sourceKey ?? '');
        const source = now && !input.edited ? typeRow(type.source, parseJson(now), rejection.number) : input.source;

        const clash =
          source !== input.source && clashOfMend(type, { ...rejection, hasBody: false }, input.source, source);

        // With a clash it is rejected again as it was, so that its journal goes on matching it.
        const resumed = withJournal(type, clash ? input : { ...input, source }, rejection.journal);
        if (clash) this.clashing.add(resumed.source);
        this.origins.set(resumed.source, rejection);
        return clash ? violating(resumed, { message: clash }) : resumed;
      });
      after = last.number;
    }
  }

  open(session: Session, checks: CheckRunner, given: readonly RowInput[]): Part<RowInput> {
    const { recycling, job } = this;
    let held: Awaited<ReturnType<RejectedRows['lock']>>;

    return {
      claim: async () => {
        held = await this.lock(session, given);
        const { db, type } = recycling.pipeline;
        const checked = await checks.check(session, held.inputs);
        return {
          jobs: await checkAgainstLoaded(session.connection, db.schema, type, [[job.key, checked]]),
          commits: 'betweenRows',
        };
      },
      record: async ({ ran: [rows = []] }) => {
        const done = rows.filter((row) => row.finished && held.inTable.has(row.input.sourceKey ?? ''));
        await this.table?.change(session.connection, done);
        await recycling.record(session, [{ key: job.key, attempt: 1, rows }]);
        return 'commit';
      },
      ended({ ran: [rows = []], pause }) {
        // A row that ends its job does not keep the other rejected rows from running.
        const taken = pause || rows.at(-1)?.jobEnd ? upTo(given, rows) : given;
        recycling.count(rows);
        recycling.skipped += held.changed.filter((input) => taken.includes(input)).length;
        return taken;
      },
    };
  }

  /** Gives those of the rows that nobody has run, edited or dropped since they were read, and those that `changed`. */
  private async lock({ connection }: Session, given: readonly RowInput[]) {
    const { pipeline } = this.recycling;
    const originOf = ({ source }: RowInput) => this.origins.get(source) as Rejection;
    const chosen = given.filter((input) => this.recycling.isChosen(originOf(input)));

    // Source rows first, as a run takes them.
    const inTable = (await this.table?.read(connection, chosen, true)) ?? new Map<string, string>();
    const { rows } = await connection.query<{ id: string; data: string }>(
      `select id, data::text from ${pipeline.db.schema}.rejections where id = any ($1) order by id for update`,
      [arrayLiteral(chosen.map((input) => originOf(input).id))],
    );

    const held = new Map(rows.map(({ id, data }) => [id, data]));
    const isUnchanged = (input: RowInput): boolean => {
      const json = inTable.get(input.sourceKey ?? '');
      const isCurrent =
        json === undefined || input.edited || this.clashing.has(input.source) || isUnchangedRow(input, json);
      return isCurrent && held.get(originOf(input).id) === originOf(input).data;
    };

    const inputs: RowInput[] = [];
    const changed: RowInput[] = [];
    for (const input of chosen) if (held.has(originOf(input).id)) (isUnchanged(input) ? inputs : changed).push(input);
    return { inputs, changed, inTable };
  }
}
