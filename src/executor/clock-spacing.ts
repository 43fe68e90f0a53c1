import type { RowInput } from '../engine/row-run.js';
import type { Plan } from '../plan/plan.js';
import type { History } from './history.js';
import { KeyPredictor } from './key-prediction.js';

const MOST_RECENT_KEYS = 10_000;

/** Keeps two rows for one key out of one transaction, for a type whose triggers or SQL read the transaction's time. */
export class ClockSpacing {
  /** For each key, all the keys of the row that has it. Null once a row that wants it has been turned away. */
  private readonly holders = new Map<string, string | null>();
  private readonly predictor: KeyPredictor;

  constructor(
    private readonly plan: Plan,
    private readonly history: History,
  ) {
    this.predictor = new KeyPredictor(plan);
  }

  /** Whether rows that commit together may join the transaction. If not, no later ones for their keys may either. */
  admits(inputs: readonly RowInput[], orderKey?: string): boolean {
    const lookups = this.predictor.keysOf(inputs);
    const keys = orderKey === undefined ? lookups : [...lookups, orderKey];
    const all = keys.join('\0');

    const mayRepeat = this.plan.clock.kind === 'separateInserts' && lookups.length > 0 && this.exist(lookups);
    const isFree = keys.every((key) => !this.holders.has(key) || (mayRepeat && this.holders.get(key) === all));
    for (const key of keys) this.holders.set(key, isFree ? all : null);
    return isFree;
  }

  /** Begins the next transaction. */
  clear(): void {
    this.holders.clear();
  }

  /** Notes that the rows for the keys so far are about to be written. */
  remember(): void {
    const { recentKeys } = this.history;
    if (this.plan.clock.kind !== 'separateInserts') return;

    if (recentKeys.size > MOST_RECENT_KEYS) recentKeys.clear();
    for (const key of this.holders.keys()) recentKeys.add(key);
  }

  /** This is only a guess. If one of them is inserted after all, its batch notices. */
  private exist(keys: readonly string[]): boolean {
    return this.plan.clock.uses[0]?.step?.kind === 'update' || keys.every((key) => this.history.recentKeys.has(key));
  }
}
