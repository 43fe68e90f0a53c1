import pg from 'pg';
import type { Plan } from '../plan/plan.js';
import { type Statement, statement } from '../postgres/connection.js';
import { IDLE_LIMIT_MS } from '../postgres/idle-limit.js';
import type { Checksum } from '../target/effects/fingerprint.js';
import { calling, settingCalls, targetSettingCalls } from '../target/settings.js';
import { tryKeysQuery } from './lock-keys.js';
import type { LockScope } from './locks.js';
import { lockCalls, reservingCalls } from './locks.js';

/** Every statement looks rows up by key. A plan made while a table was empty must not scan it once it is full. */
const LOOKUP_PLANS = { enable_seqscan: 'off', enable_hashjoin: 'off', enable_mergejoin: 'off', jit: 'off' };

/** The statements that every transaction of one plan has around its steps. */
export interface Preamble {
  readonly settings: Statement;
  readonly locks: Readonly<Record<LockScope, Statement>>;
  readonly tryKeys: Statement;
  /**
   * Set where the steps see `now()`, the time of BEGIN. A transaction that waited for its locks after that would write an
   * earlier time than the one that it waited for. So these reserve the locks before it begins.
   */
  readonly reservations: Readonly<Record<LockScope, Statement>> | undefined;
  /** Fails if the catalog is no longer what the plan rests on. */
  readonly guard: Statement;
  /**
   * A cheaper check than `guard`. With NULL it gives a mark, which changes whenever the plan's tables or functions do. With
   * an earlier mark of the same connection, it fails if that has changed.
   */
  readonly changeMark: Statement;
  /** The part of `guard` that the mark does not stand in for. */
  readonly unmarkedGuard: Statement;
}

export function preambleOf(plan: Plan, ownSchema: string): Preamble {
  const { timezone, statementTimeoutMs, allSteps } = plan.type;

  // A script that keeps the thread busy also stops the heartbeat.
  const calls = allSteps.some(({ kind, before, after }) => kind === 'script' || before || after);
  const settings = settingCalls({
    idle_in_transaction_session_timeout: IDLE_LIMIT_MS + (calls ? statementTimeoutMs : 0),
    ...(plan.runsUserSql ? {} : { ...LOOKUP_PLANS, plan_cache_mode: 'force_generic_plan' }),
  });
  const byScope = (callsFor: typeof lockCalls) => {
    const of = (scope: LockScope) => statement(calling(callsFor(plan, scope)));
    return { keys: of('keys'), tables: of('tables'), exclusive: of('exclusive') };
  };
  const seesTime = plan.clock.kind !== 'shared' && plan.locks.some(({ mode }) => mode === 'write');

  const { changeMark, unmarked } = plan.fingerprint;
  const changed = pg.escapeLiteral(`The tables of ${plan.type.name} have changed, so Rowgate plans it again`);
  const mayHaveChanged = pg.escapeLiteral(`The tables of ${plan.type.name} may have changed, so Rowgate looks again`);
  const guardOf = ({ expression, value }: Checksum) =>
    statement(`select (case when ${expression} = ${pg.escapeLiteral(value)} then '0' else ${changed} end)::int`);

  return {
    settings: statement(calling([...targetSettingCalls(ownSchema, timezone), ...settings])),
    locks: byScope(lockCalls),
    tryKeys: statement(tryKeysQuery(plan)),
    reservations: seesTime ? byScope(reservingCalls) : undefined,
    // SQL cannot raise an error, so these cast their message to a number. `left` keeps the planner from doing that early.
    changeMark: statement(`
      select case when mark <> $1 then (${mayHaveChanged} || left(mark, 0))::int::text else mark end
      from (select ${changeMark} as mark offset 0) current`),
    guard: guardOf(plan.fingerprint),
    unmarkedGuard: guardOf(unmarked),
  };
}
