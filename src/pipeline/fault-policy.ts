import { violating } from '../checks/flow-checks.js';
import type { MessageType } from '../definition/message-type.js';
import type { Work } from '../executor/execution.js';
import { classify, DatabaseFault, type ErrorClass, isPostgresError } from '../postgres/error-class.js';
import { maskText } from '../source/mask.js';
import { BatchSize } from './batch-size.js';

/** A batch gives way long before Postgres would look for a deadlock, and pick the application as its victim. */
const ROW_WAIT_MS = 25;
/** Long enough to get a row that others take in turn. */
export const SECOND_ROW_WAIT_MS = 100;
const DISK_FULL = '53100';

/** `disconnect` is an `unavailable` that has ended the session. */
type ErrorKind = ErrorClass | 'disconnect';

/** How often an error may meet a batch before that is halved, and an item that is alone before it is blamed. */
const TOLERATED: Readonly<Record<ErrorKind, { readonly inBatch: number; readonly alone: number }>> = {
  contention: { inBatch: 3, alone: 25 },
  stale: { inBatch: 25, alone: 25 },
  unavailable: { inBatch: 1, alone: 2 },
  // A bad network ends several sessions in a row, and looks just like a message that ends its own.
  disconnect: { inBatch: 1, alone: 8 },
  timeout: { inBatch: 0, alone: 1 },
  limit: { inBatch: 0, alone: 1 },
  mismatch: { inBatch: 0, alone: 1 },
  data: { inBatch: 0, alone: 1 },
  bug: { inBatch: 0, alone: 1 },
};

/** What becomes of an item whose transaction keeps failing. Its steps are not run again. */
export interface Fault {
  readonly status: 'retry' | 'failed' | 'rejected';
  readonly reason: string;
  readonly code?: string | undefined;
}

interface Treatment {
  /** It runs alone, and a statement that times out is its own affair. */
  withSavepoints: boolean;
  fault: Fault | undefined;
  /** The errors of transactions that it led. */
  errorsInBatch: number;
  /** Those of transactions that it had to itself. */
  readonly errorsAlone: Map<ErrorKind, number>;
  /** Set once it has given up, alone, on a row that another program has locked. */
  blocked: { readonly since: number; readonly workMs: number } | undefined;
}

const USUAL: Readonly<Treatment> = {
  withSavepoints: false,
  fault: undefined,
  blocked: undefined,
  errorsInBatch: 0,
  errorsAlone: new Map(),
};

/**
 * Decides whose fault it is when a transaction fails as a whole. An SQLSTATE alone does
 * not tell. An error that only a batch meets makes batches smaller. One that an item meets again alone, after Postgres
 * has just taken its claim, is that item's.
 */
export class FaultPolicy {
  readonly size = new BatchSize();
  private readonly treatments = new WeakMap<object, Treatment>();

  treatmentOf(item: object): Readonly<Treatment> {
    return this.treatments.get(item) ?? USUAL;
  }

  sizeFor(items: readonly object[], mayBeSlow: boolean): number {
    const { errorsAlone, blocked } = this.treatmentOf(items[0] as object);
    return blocked || errorsAlone.size > 0 ? 1 : this.size.next(mayBeSlow);
  }

  /** How long the transaction may wait for a row. The more work there would be to do again, the longer. */
  rowWaitMs(items: readonly object[]): number {
    const { blocked } = this.treatmentOf(items[0] as object);
    return blocked ? Math.round(Math.max(SECOND_ROW_WAIT_MS, 2 * blocked.workMs)) : ROW_WAIT_MS;
  }

  noteDone(item: object): void {
    this.treatments.delete(item);
  }

  /** The transaction has given up on a locked row. True if the item that needs the row is now known. */
  noteBlocked(items: readonly object[], elapsedMs: number): boolean {
    const workMs = elapsedMs - this.rowWaitMs(items);
    const first = this.treat(items[0] as object);

    if (items.length > 1) this.size.noteFailed(items.length, 'lock');
    else first.blocked = { since: first.blocked?.since ?? performance.now(), workMs };
    return items.length === 1;
  }

  /**
   * Returns if the items are to run again at once. Throws the error if it is the server's, or nobody's that it knows.
   * @param ownFault what the origin makes of an error that is not the database's
   */
  judge(error: unknown, items: readonly object[], isInSteps: boolean, ownFault: Fault | undefined): void {
    const errorClass = classify(error);
    const isRace = errorClass === 'contention' || errorClass === 'stale';
    const first = this.treat(items[0] as object);

    const isServerDown =
      errorClass === 'unavailable' && (!isInSteps || (error as { code?: string }).code === DISK_FULL);
    const isForeign = errorClass === 'bug' && !isPostgresError(error) && !ownFault;
    if (isServerDown || isForeign || (first.fault && !isRace)) {
      if (first.fault) this.treatments.delete(items[0] as object);
      throw error;
    }

    const isDisconnect = errorClass === 'unavailable' && !(isPostgresError(error) && error.severity === 'ERROR');
    const kind = isDisconnect ? 'disconnect' : errorClass;
    const tolerated = TOLERATED[kind];
    const timesAlone = (first.errorsAlone.get(kind) ?? 0) + 1;
    if (items.length === 1) first.errorsAlone.set(kind, timesAlone);

    if (items.length > 1) {
      if (++first.errorsInBatch > tolerated.inBatch)
        this.size.noteFailed(items.length, errorClass === 'timeout' ? errorClass : 'other');
    } else if (errorClass === 'timeout' && !first.withSavepoints) {
      first.withSavepoints = true;
    } else if (timesAlone > tolerated.alone) {
      if (isRace && !isInSteps) {
        this.treatments.delete(items[0] as object);
        throw new DatabaseFault('unavailable', (error as Error).message, { cause: error });
      }
      first.fault = ownFault ?? { status: 'retry', reason: (error as Error).message, code: (error as Fault).code };
    }

    // With a broken link nobody knows whether the transaction has committed, so the caller starts afresh.
    if (isDisconnect) throw error;
  }

  private treat(item: object): Treatment {
    const treatment = this.treatments.get(item) ?? { ...USUAL, errorsAlone: new Map() };
    this.treatments.set(item, treatment);
    return treatment;
  }
}

/** The work of an item that has a fault: its first row reports it. */
export function withFault(type: MessageType, work: Work, { status, code, reason }: Fault): Work {
  const inputs = work.jobs[0] ?? [];
  const [first] = inputs;
  if (!first) return work;

  const message = inputs.reduce((text, { source }) => maskText(type.source, source, text), reason);
  const ended =
    status === 'rejected'
      ? violating(first, { message, code })
      : { ...first, fault: { status, code, reason: message } };
  return { jobs: [[ended]] };
}
