import { randomUUID } from 'node:crypto';
import type { Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import { checkResult } from '../measure/check-result.js';
import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { type Trial, untilSucceeded, withTrial } from '../measure/trial.js';
import { printDrain, printRun } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, ratio, type Suite, under } from '../suite.js';
import { explainDeadLetters, RARE_TEXT, recordHistory } from '../workloads/history.js';
import { orderFlow } from '../workloads/order-flow.js';
import { type Message, TYPE } from '../workloads/workload.js';

const RECORDS = 10_000_000;
const REPLAYED = 100_000;
const PAGE_MS = 300;
const SEARCH_MS = 2000;
const FIND_MS = 100;
const LONGEST_REPLAY_MS = 600_000;
const TIMINGS = 5;

export const operating: Suite = {
  name: 'operating',
  measurements: [
    { name: 'console', measure: answerTimes },
    { name: 'replay', measure: replayRate },
  ],
};

function answerTimes(context: Context): Promise<Finding[]> {
  return withTrial(context, { side: rowgate, workload: orderFlow }, async ({ site }) => {
    const records = context.options.messages ?? RECORDS;
    await recordHistory(site, records);
    return timePages(site, records);
  });
}

/** A page's time is that of all the requests that it makes, sent at once. */
export async function timePages(site: Site, records: number): Promise<Finding[]> {
  const token = randomUUID();
  const worker = await site.startWorker({ env: { ROWGATE_TOKEN: token } });
  async function get<Answer>(path: string): Promise<Answer> {
    const response = await fetch(`${worker.url}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json() as Promise<Answer>;
  }

  async function expectTotal(query: string, expected: number, list = 'dead-letters'): Promise<void> {
    const { total } = await get<{ total: number }>(`${list}?${query}`);
    if (total !== expected) throw new Error(`${query} found ${total} messages, not ${expected}.`);
  }

  async function deadList(): Promise<void> {
    const { code, stderr } = await site.cli(['dead', 'list']);
    if (code !== 0) throw new Error(stderr);
  }

  await expectTotal('', Math.floor(records / 10));
  const [group] = (await get<{ causes: { cause: string }[] }>('dead-letters/causes')).causes;
  const [letter] = (await get<{ deadLetters: { id: string }[] }>('dead-letters')).deadLetters;
  const pages = {
    overview: ['workers', 'workflows', 'activity?hours=24'],
    type: ['workers', 'activity', `types/${TYPE}`, `types/${TYPE}/retrying`],
    'dead letters': ['dead-letters', 'dead-letters/causes', 'replays'],
    'one cause': [`dead-letters?type=${TYPE}&cause=${group?.cause}`, 'replays'],
    'search by id': [`dead-letters?ids=${letter?.id}`, 'replays'],
    'search by date': ['dead-letters?since=3d&before=2d', 'replays'],
    message: [`messages/${TYPE}?key=${letter?.id}`, `types/${TYPE}`],
    'rejected rows': ['rejected-rows'],
    'rows of one check': [`rejected-rows?type=${TYPE}&check=ledger_quantity_check`],
    checks: ['checks', 'static-checks'],
    workflows: ['runs', 'workflows'],
    trace: ['workflows', `types/${TYPE}`],
    audit: ['audit'],
  };

  const findings: Finding[] = [];
  for (const [page, paths] of Object.entries(pages)) {
    findings.push(await timed(`${page} page`, PAGE_MS, () => Promise.all(['status', ...paths].map(get))));
  }
  findings.push(await timed('find by id', FIND_MS, () => expectTotal(`value=${letter?.id}`, 1, 'find')));
  findings.push(await timed('find by tracked value', FIND_MS, () => expectTotal('value=order7', 2, 'find')));
  findings.push(await timed('find, with no match', FIND_MS, () => expectTotal('value=none&quick=true', 0, 'find')));
  findings.push(await timed('dead list', PAGE_MS, deadList));
  findings.push(await timed('search by content', SEARCH_MS, () => expectTotal(`search=${RARE_TEXT}`, 1)));
  findings.push(await timed('find by content', SEARCH_MS, () => expectTotal(`value=${RARE_TEXT}`, 1, 'find')));
  return findings;
}

async function timed(what: string, limitMs: number, work: () => Promise<unknown>): Promise<Finding> {
  const times: number[] = [];
  while (times.length < TIMINGS) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }

  printRun(what, ` ${times.map(Math.round).join(', ')} ms`);
  return under(`console: ${what}`, median(times), limitMs, ' ms');
}

async function replayRate(context: Context): Promise<Finding[]> {
  const backlog = orderFlow.backlog(context.options.messages ?? REPLAYED);
  const setUp = { side: rowgate, workload: orderFlow };
  const normal: number[] = [];
  const replayed: number[] = [];

  for (let run = 0; run < context.options.runs; run++) {
    const drained = await withTrial(context, setUp, (trial) => drain(trial, backlog));
    printDrain('from the queue', drained);
    normal.push(drained.rate);
    replayed.push(await withTrial(context, setUp, (trial) => replay(trial, backlog)));
  }
  return [ratio('replay: rate to the normal one', medianRatio(replayed, normal))];
}

/** Messages a second, from the start of the replay's own transaction to the last success. */
async function replay(trial: Trial, backlog: readonly Message[]): Promise<number> {
  const { site } = trial;
  await site.sql(
    `insert into rowgate.message_records (type, key, status, attempts, updated_at, step, reason, body, envelope)
     select '${TYPE}', id, 'dead', 1, clock_timestamp(), 'lookUpProduct', 'No such product', convert_to(body, 'UTF8'),
       jsonb_build_object('id', id)
     from unnest($1::text[], $2::text[]) as given (id, body)`,
    [backlog.map(({ id }) => id), backlog.map(({ body }) => JSON.stringify(body))],
  );
  await explainDeadLetters(site);

  const worker = await site.startWorker();
  const { code, stderr } = await site.cli(['dead', 'replay', '--all']);
  if (code !== 0) throw new Error(stderr);
  // Counting the successes would take a good part of a core from the replay.
  const entries = async () => Number(await site.rows('select last_value from ledger_id_seq'));
  await until('the last batch has begun', async () => (await entries()) >= backlog.length, LONGEST_REPLAY_MS);
  await untilSucceeded(trial, worker, backlog.length);
  await checkResult(trial, worker, backlog);

  const seconds = await site.rows(`
    select extract(epoch from max(updated_at) - (select acted_at from rowgate.audit_log)) from rowgate.messages`);
  const rate = backlog.length / Number(seconds);
  printRun('replayed', `${Math.round(rate).toLocaleString('en-US')} messages a second`);
  return rate;
}
