import type { Step } from '../definition/step.js';
import type { ConstraintBroken } from '../engine/step-state.js';
import type { TablePlan } from '../plan/plan.js';
import type { Statement } from '../postgres/connection.js';
import type { SourceRow } from '../source/source-row.js';

/** Asks Postgres which of some rows would break one constraint, without writing them. */
export interface ViolationQuery {
  /** The columns whose values decide it. */
  readonly columns: readonly string[];
  readonly statement: Statement;
}

/** A constraint that has refused rows at one step. */
export interface Refuser {
  readonly step: TablePlan;
  readonly check: ConstraintBroken['check'];
  refusedAt: number;
  /** Each refusal earns two warnings, so asking stops where most rows that are warned of never reach the step. */
  credit: number;
  isUnpredictable?: boolean;
}

/** What recent transactions of one plan have shown. */
export class History {
  /** The memory that the reads of one row took. */
  bytesPerUnit = 0;
  /** The steps that rows which ran by themselves have lately taken. */
  usualPath: readonly Step[] = [];
  private lastPath: readonly Step[] = [];
  /** The keys that the last batches looked up. Their rows are probably there by now. */
  readonly recentKeys = new Set<string>();
  /** Rows that a failed statement was put down to. Where they shared it, that is only a guess. */
  readonly suspects = new WeakSet<SourceRow>();
  /** The first rows of the units that have failed by themselves, in what may have been a lost race. */
  readonly ranAgain = new WeakSet<SourceRow>();
  /** When each step last failed in a shared statement. */
  readonly failedAt = new Map<Step, number>();
  /** These two by step slot and constraint. */
  readonly refusers = new Map<string, Refuser>();
  readonly violationQueries = new Map<string, ViolationQuery | undefined>();
  /** By link to Postgres: the change mark that it had before the plan was last found current there. */
  readonly changeMarks = new WeakMap<object, string>();

  /** One row that takes another way does not change what is usual. */
  notePath(path: readonly Step[]): void {
    const { lastPath } = this;
    if (path.length === lastPath.length && path.every((step, index) => step === lastPath[index])) this.usualPath = path;
    this.lastPath = path;
  }
}
