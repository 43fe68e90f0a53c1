import { newMessageId } from '../../src/values/message-id.js';
import { drain } from '../measure/drain.js';
import { medianRatio } from '../measure/statistics.js';
import { type Trial, withTrial } from '../measure/trial.js';
import { printDrain, printRun } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, ratioAtLeast, type Suite } from '../suite.js';
import { EMPTY_ORDER_TABLES, existingOrders, orderFlow } from '../workloads/order-flow.js';
import { type Message, TYPE } from '../workloads/workload.js';

const MESSAGES = 40_000;
const FULL_ROWS = 200_000;
/**
 * Postgres logs a page whole at its first change after a checkpoint, so random ids cost most just then. This is about
 * as many messages as its default settings allow from one checkpoint to the next, and the timed part begins with one.
 */
const CHECKPOINT_MESSAGES = 250_000;
const IDS = 5_000_000;
/** "As fast", allowing for the difference between two runs of the same thing. */
const AS_FAST = 0.9;

/** The id number `n` on record. A backlog's random ids fall among the first kind, and its rising ones after the second. */
const OLD_IDS = {
  random: `lpad(to_hex(n * (2 ^ 32 / ${IDS + 1})::bigint), 8, '0') || left(md5(n::text), 24)`,
  rising: `(lpad(to_hex(n), 12, '0') || left(md5(n::text), 20))::uuid::text`,
};

interface Condition {
  readonly label: string;
  readonly schema: string;
  /** Runs before the worker starts. What it returns runs after the worker has stopped. */
  arrange?(trial: Trial): Promise<() => Promise<void>>;
}

export const growth: Suite = {
  name: 'growth',
  measurements: [
    {
      name: 'empty-tables',
      async measure(context) {
        // Analysed while empty, which is when the planner is most inclined to scan. No message names the full tables'
        // rows, so the work is the same.
        const empty = { label: 'empty', schema: `${EMPTY_ORDER_TABLES} analyze customers, orders, ledger;` };
        const full = { label: 'full', schema: EMPTY_ORDER_TABLES + existingOrders('other', FULL_ROWS) };
        return [
          ratioAtLeast(
            'empty-tables: rate to that on full ones',
            await rateRatio(context, empty, full, orderFlow.backlog(context.options.messages ?? MESSAGES)),
            AS_FAST,
          ),
        ];
      },
    },
    {
      name: 'many-rising-ids',
      async measure(context) {
        const ratio = await withManyIds(context, 'rising', MESSAGES, (message) => ({ ...message, id: newMessageId() }));
        return [ratioAtLeast('many-rising-ids: rate to that with none', ratio, AS_FAST)];
      },
    },
    {
      name: 'many-random-ids',
      async measure(context) {
        const ratio = await withManyIds(context, 'random', CHECKPOINT_MESSAGES, (message) => message);
        return [ratioAtLeast('many-random-ids: rate to that with none', ratio, 0.85)];
      },
    },
  ],
};

function withManyIds(
  context: Context,
  ids: keyof typeof OLD_IDS,
  messages: number,
  withId: (message: Message) => Message,
): Promise<number> {
  const none = { label: 'no ids', schema: orderFlow.schema };
  const many = { ...none, label: '5 million ids', arrange: (trial: Trial) => recordIds(trial, OLD_IDS[ids]) };
  const backlog = orderFlow.backlog(context.options.messages ?? messages).map(withId);
  return rateRatio(context, many, none, backlog);
}

async function rateRatio(
  context: Context,
  condition: Condition,
  baseline: Condition,
  backlog: readonly Message[],
): Promise<number> {
  const rateUnder = ({ label, schema, arrange }: Condition) =>
    withTrial(context, { side: rowgate, workload: { ...orderFlow, schema } }, async (trial) => {
      const conclude = await arrange?.(trial);
      const result = await drain(trial, backlog, () => trial.site.sql('checkpoint'));
      printDrain(label, result);
      await conclude?.();
      return result.rate;
    });

  const rates: number[] = [];
  const baselineRates: number[] = [];
  for (let run = 0; run < context.options.runs; run++) {
    baselineRates.push(await rateUnder(baseline));
    rates.push(await rateUnder(condition));
  }
  return medianRatio(rates, baselineRates);
}

/** Ids from the last eight days, so that an eighth are past the default retention. */
async function recordIds({ site }: Trial, id: string): Promise<() => Promise<void>> {
  await site.sql(`
    insert into rowgate.message_records (type, key, status, attempts, body_hash, updated_at)
    select '${TYPE}', ${id}, 'succeeded', 1,
      md5(n::text)::uuid, now() - interval '8 days 2 hours' + interval '8 days' * (n::float8 / ${IDS})
    from generate_series(1, ${IDS}) n`);
  await site.sql('vacuum analyze rowgate.message_records');

  return async () => {
    const left = await site.rows(`select count(*) from rowgate.messages where updated_at < now() - interval '1 hour'`);
    const purged = IDS - Number(left);
    if (purged === 0) throw new Error('Retention purged nothing during the run, so its cost was not measured.');
    printRun('', `retention purged ${purged.toLocaleString('en-US')} ids meanwhile`);
  };
}
