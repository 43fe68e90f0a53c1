import { hasUniqueCheck } from '../../engine/row-keys.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { Part } from '../../pipeline/origin.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Queryable } from '../../postgres/connection.js';
import { typeRow } from '../../source/type-row.js';
import { idOf } from '../../store/messages/record-key.js';
import { OBSTACLES, obstacleOfLoad } from '../../store/rejections/obstacles.js';
import type { RejectedJob, Rejection } from '../../store/rejections/rejections.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { parseJson } from '../../values/json/json.js';
import { CheckRunner } from '../loads/check-runner.js';
import { inParts } from '../loads/in-parts.js';
import { upTo } from '../loads/load-part.js';
import type { RowSource } from '../loads/row-source.js';
import { isUnchangedRow, SourceTable } from '../loads/source-table.js';
import type { Recycling } from './recycling.js';
import { checkAgainstLoaded, inputOf, loadInfo, resumeFromTable } from './rejected-input.js';

/** Runs the rejected rows of a file, a table or a query again, in parts. */
export async function recycleLoad(recycling: Recycling, job: RejectedJob): Promise<void> {
  const { signal } = recycling;
  const { db, type } = recycling.pipeline;
  const obstacle = obstacleOfLoad(type, job.load);
  if (obstacle) return recycling.skip(job.count, obstacle);

  const firstStep = job.load?.firstStep ? type.steps.findIndex(({ name }) => name === job.load?.firstStep) : 0;
  const pipeline = firstStep === 0 ? recycling.pipeline : new Pipeline(db, type, firstStep);
  const source = new RejectedRows(recycling, job, await SourceTable.open(db, type));
  const checks = new CheckRunner(pipeline);

  try {
    if (hasUniqueCheck(type)) await checks.preScan(await checks.planFor(source), source);

    await inParts(pipeline, source.read(db), {
      open: (session, inputs) => source.open(session, checks, inputs),
      choose: (inputs) => (type.commit === 'message' ? inputs.slice(0, 1) : inputs),
      goesOn: () => !signal?.aborted,
    });
  } finally {
    await checks.close();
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
    const { type } = this.recycling.pipeline;
    const { key, load } = this.job;
    const message = loadInfo(type, idOf(key), load?.source);

    for (let after = 0; ; ) {
      const rejections = await new Rejections(db, type.name).page(key, after);
      const last = rejections.at(-1);
      if (!last) return;

      const kept = rejections.map((rejection) => inputOf(type, rejection, message));
      const current = await this.table?.read(db, kept, false);

      yield rejections.map((rejection, index) => {
        const input = kept[index] as RowInput;
        // A row that is still in its table may have been mended there.
        const now = current?.get(input.sourceKey ?? '');
        const source = now && !input.edited ? typeRow(type.source, parseJson(now), rejection.number) : input.source;

        const resumed = resumeFromTable(type, input, { ...input, source }, rejection.journal);
        if (resumed.source !== source) this.clashing.add(resumed.source);
        this.origins.set(resumed.source, rejection);
        return resumed;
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
        const { type } = recycling.pipeline;
        const checked = await checks.check(session, held.inputs);
        return {
          jobs: await checkAgainstLoaded(session.connection, type, [[job.key, checked]]),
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
        recycling.skip(held.changed.filter((input) => taken.includes(input)).length, OBSTACLES.changed);
        return taken;
      },
    };
  }

  /** Locks the chosen rows that still exist. `inputs` are as they were read, and `changed` have been edited since. */
  private async lock({ connection }: Session, given: readonly RowInput[]) {
    const { type } = this.recycling.pipeline;
    const originOf = ({ source }: RowInput) => this.origins.get(source) as Rejection;
    const chosen = given.filter((input) => this.recycling.isChosen(originOf(input)));

    // A load locks the source rows first too, so the two cannot deadlock.
    const inTable = (await this.table?.read(connection, chosen, true)) ?? new Map<string, string>();
    const held = await new Rejections(connection, type.name).lock(chosen.map((input) => originOf(input).id));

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
