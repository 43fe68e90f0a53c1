import { money, totals } from '../bench/workloads/sample-data.js';
import { ACCOUNTS, OPENING_CENTS } from './bank/bank.js';
import { type Payment, REFERENCE } from './bank/payments.js';
import { countQueued } from './queues.js';
import type { Stage } from './stage.js';

export interface Breach {
  readonly claim: string;
  readonly cases: readonly string[];
}

interface Evidence extends Stage {
  readonly applied: readonly Payment[];
  readonly flawed: readonly Payment[];
}

type Pair = readonly [key: unknown, value: unknown];

/** Each claim gives the cases that break it. What is expected comes from what was sent and adjusted. */
const CLAIMS: Record<string, (evidence: Evidence) => Promise<string[]>> = {
  'every good message is applied once, and no bad one': (evidence) =>
    compare(
      evidence,
      'select reference, count(*) from movements group by 1',
      evidence.applied.map(({ reference }) => [reference, 1]),
    ),

  'what a message commits in mid-flow is not repeated': (evidence) =>
    compare(
      evidence,
      'select reference, count(*) from holds group by 1',
      evidence.applied.filter(({ type }) => type === 'payout').map(({ reference }) => [reference, 1]),
    ),

  async 'every account balances to the cent'(evidence) {
    const cents = Array<number>(ACCOUNTS).fill(OPENING_CENTS);
    for (const payment of await allMoves(evidence)) {
      cents[payment.payer - 1] = (cents[payment.payer - 1] as number) - payment.cents;
      cents[payment.payee - 1] = (cents[payment.payee - 1] as number) + payment.cents;
    }

    const balances = cents.map((balance, index): Pair => [index + 1, money(balance)]);
    return compare(evidence, 'select id, balance from accounts', balances);
  },

  async 'the triggers have seen each change once'(evidence) {
    const accounts = (await allMoves(evidence)).flatMap(({ payer, payee }) => [payer, payee]);
    const expected = totals(accounts, String, () => 1).map(([id, changes]): Pair => [id, `${changes} ${changes}`]);
    const query = `select id, changes || ' ' || count(*) from accounts join account_audit on account = id
      where changed_at is not null group by id`;
    return compare(evidence, query, expected);
  },

  'each change of an account starts from the one before': (evidence) =>
    compare(
      evidence,
      `select account || ' at change ' || change, before
       from (select *, lag(after) over (partition by account order by change) as last from account_audit) audit
       where before <> last`,
      [],
    ),

  async 'the application has worked, and keeps all that it committed'({ application, rows }) {
    const kept = new Set((await rows('select id from adjustments')).map(([id]) => Number(id)));
    if (application.confirmed.length === 0) return ['it has committed nothing'];
    return application.confirmed.filter((id) => !kept.has(id)).map((id) => `adjustment ${id} has gone`);
  },

  'the application is never the victim of a deadlock': async ({ application }) => application.deadlocks,

  'each invoice is opened once, and holds all its payments'(evidence) {
    const paid = totals(
      evidence.applied.filter(({ invoice }) => invoice !== undefined),
      ({ invoice }) => String(invoice),
      ({ cents }) => cents,
    );
    const expected = paid.map(([invoice, cents]): Pair => [invoice, money(cents)]);
    return compare(evidence, `select number, string_agg(paid::text, ' and ') from invoices group by 1`, expected);
  },

  'the instalments of a contract take effect in order'(evidence) {
    const last = new Map<number, string>();
    const expected: Pair[] = [];
    for (const { contract, reference } of evidence.applied) {
      if (contract === undefined) continue;
      if (last.has(contract)) expected.push([reference, last.get(contract)]);
      last.set(contract, reference);
    }
    return compare(evidence, 'select reference, previous from movements where previous is not null', expected);
  },

  'no fault spends an attempt': (evidence) =>
    compare(
      evidence,
      `select message_id, attempts from rowgate.messages where status = 'succeeded'`,
      evidence.applied.map(({ reference, attemptsNeeded }) => [reference, attemptsNeeded]),
    ),

  async 'the dead letters are the bad messages, each for its own reason'({ rows, flawed }) {
    const flaws = new Map(flawed.map(({ reference, flaw }) => [reference, flaw]));
    // By body, because one that cannot be read has no id of its own.
    const letters = await rows(
      `select substring(convert_from(body, 'UTF8') from $1), reason from rowgate.dead_letters`,
      [REFERENCE.source],
    );

    const dead = new Set(letters.map(([reference]) => reference));
    const wrong = letters.filter(([reference, reason]) => !flaws.get(String(reference))?.reason.test(String(reason)));
    return [
      ...wrong.map(([reference, reason]) => `${reference} is dead: ${reason}`),
      ...flawed.filter(({ reference }) => !dead.has(reference)).map(({ reference }) => `${reference} is not dead`),
    ];
  },

  async 'no queue holds anything'(evidence) {
    const left = { 'the broker': await countQueued(evidence), Postgres: await countWaiting(evidence) };
    return Object.entries(left).flatMap(([place, count]) => (count > 0 ? [`${count} messages wait in ${place}`] : []));
  },

  'every worker lasts until it is stopped, and then exits with 0': async ({ posts }) =>
    posts.filter(({ worker }) => worker.exit !== 0).map(({ name, worker }) => `${name} ended with ${worker.exit}`),

  'logs hold no message data': async ({ posts }) =>
    posts
      .flatMap(({ processes }) => processes.flatMap(({ output }) => output.split('\n')))
      .filter((line) => REFERENCE.test(line)),
};

/** Call once the workers have stopped. */
export async function judge(stage: Stage, payments: readonly Payment[]): Promise<Breach[]> {
  const evidence = {
    ...stage,
    applied: payments.filter(({ flaw }) => !flaw),
    flawed: payments.filter(({ flaw }) => flaw),
  };

  const breaches: Breach[] = [];
  for (const [claim, check] of Object.entries(CLAIMS)) breaches.push({ claim, cases: await check(evidence) });
  return breaches.filter(({ cases }) => cases.length > 0);
}

/** The messages that wait in Postgres: to run, or to be published. */
export async function countWaiting(stage: Stage): Promise<number> {
  const rows = await stage.rows(`
    select (select count(*) from rowgate.messages where status in ('retrying', 'waiting'))
      + (select count(*) from rowgate.outbox)`);
  return Number(rows[0]?.[0]);
}

/** The payments and the application's adjustments. Only its table can say which of those a fault let commit. */
async function allMoves({ applied, rows }: Evidence): Promise<Pick<Payment, 'payer' | 'payee' | 'cents'>[]> {
  const adjustments = await rows('select payer, payee, cents from adjustments');
  return [
    ...applied,
    ...adjustments.map(([payer, payee, cents]) => ({
      payer: Number(payer),
      payee: Number(payee),
      cents: Number(cents),
    })),
  ];
}

/** @param query gives a key and a value */
async function compare({ rows }: Stage, query: string, expected: readonly Pair[]): Promise<string[]> {
  const asMap = (pairs: readonly (readonly unknown[])[]) =>
    new Map(pairs.map(([key, value]) => [`${key}`, `${value}`]));
  const [found, wanted] = [asMap(await rows(query)), asMap(expected)];

  return [...new Set([...wanted.keys(), ...found.keys()])]
    .filter((key) => found.get(key) !== wanted.get(key))
    .map((key) => `${key} has ${found.get(key) ?? 'none'} in place of ${wanted.get(key) ?? 'none'}`);
}
