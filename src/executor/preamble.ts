import pg from 'pg';
import type { Plan } from '../plan/plan.js';
import { type Statement, statement } from '../postgres/connection.js';
import { calling, settingCalls, targetSettingCalls } from '../target/settings.js';
import { isOptimistic, lockCalls } from './locks.js';

/** Postgres ends the transaction of a worker that has frozen or lost its link, and so frees its locks. */
const IDLE_LIMIT_MS = 10_000;
/** Batches that run side by side give way long before Postgres would look for a deadlock. */
const OPTIMISTIC_LOCK_WAIT_MS = 250;

/** Every statement looks rows up by key. A plan made while a table was empty must not scan it once it is full. */
const LOOKUP_PLANS = { enable_seqscan: 'off', enable_hashjoin: 'off', enable_mergejoin: 'off', jit: 'off' };

/** The statements that every transaction of one plan has around its steps. */
export interface Preamble {
  readonly settings: Statement;
  readonly locks: Statement;
  /** Takes the same locks for the session, so that they can be had before the transaction begins. */
  readonly earlyLocks: Statement | undefined;
  /** It counts on a unique index to notice another batch, and must then run again with exclusive locks. */
  readonly optimistic: boolean;
  /** Fails if the catalog is no longer what the plan rests on. */
  readonly guard: Statement;
  /** While its value stays the same on one connection, the guard would still hold. */
  readonly changeMark: Statement;
}

/** @param contended the type has lately clashed with another transaction, so it runs beside none */
export function preambleOf(plan: Plan, ownSchema: string, contended: boolean): Preamble {
  const { timezone, statementTimeoutMs, allSteps } = plan.type;
  const optimistic = isOptimistic(plan, contended);

  // A script that keeps the thread busy also stops the heartbeat.
  const calls = allSteps.some(({ kind, before, after }) => kind === 'script' || before || after);
  const settings = settingCalls({
    idle_in_transaction_session_timeout: IDLE_LIMIT_MS + (calls ? statementTimeoutMs : 0),
    ...(plan.runsUserSql ? {} : { ...LOOKUP_PLANS, plan_cache_mode: 'force_generic_plan' }),
  });
  const limits = settingCalls({
    statement_timeout: statementTimeoutMs,
    ...(optimistic ? { lock_timeout: OPTIMISTIC_LOCK_WAIT_MS } : {}),
  });

  // `now()` is the time of BEGIN. A transaction that waited for its locks after that would write an earlier time than
  // the one that it waited for.
  const locksEarly = plan.clock.uses.length > 0 && plan.locks.some(({ mode }) => mode === 'exclusive');
  const { expression, value, changeMark } = plan.fingerprint;
  const changed = pg.escapeLiteral(`The tables of ${plan.type.name} have changed, so Rowgate plans it again`);

  return {
    settings: statement(calling([...targetSettingCalls(ownSchema, timezone), ...settings])),
    // The limits come last, so that waiting for a lock counts against neither.
    locks: statement(calling([...lockCalls(plan, contended, 'transaction'), ...limits])),
    earlyLocks: locksEarly ? statement(calling(lockCalls(plan, contended, 'session'))) : undefined,
    optimistic,
    changeMark: statement(`select ${changeMark}`),
    guard: statement(`select (case when ${expression} = ${pg.escapeLiteral(value)} then '0' else ${changed} end)::int`),
  };
}
