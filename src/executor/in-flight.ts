import { setImmediate } from 'node:timers/promises';
import type { Connection, Statement } from '../postgres/connection.js';
import { IN_FAILED_TRANSACTION } from '../postgres/error-class.js';

/** The transaction went ahead on something that has turned out untrue. It is undone, and runs again with more care. */
export class WrongAssumption extends Error {}

export function wrongAssumption(): never {
  throw new WrongAssumption();
}

/** The statements that a session has sent and not waited for. The first to fail is the cause of all that fails after it. */
export class InFlight {
  private fault: unknown;
  /** No row gets an answer, and nothing commits, before these have succeeded. */
  private conditions: Promise<unknown>[] = [];
  private postponed: (() => Promise<unknown>) | undefined;

  constructor(private readonly connection: Connection) {}

  send(statement: Statement, values?: readonly string[]): void {
    this.track(this.connection.execute(statement, values));
  }

  /** Keeps the error of a statement that nobody waits for. */
  track(sent: Promise<unknown>, onDone?: () => void): void {
    sent.then(onDone, (error: unknown) => {
      // Behind a step's statement that failed, everything fails until the next rollback.
      if ((error as { code?: string }).code !== IN_FAILED_TRANSACTION) this.fault ??= error;
    });
  }

  /** For an answer that can end the transaction though no statement has failed. */
  require(condition: Promise<unknown>): void {
    this.conditions.push(condition);
    this.track(condition, () => {
      this.conditions = this.conditions.filter((each) => each !== condition);
    });
  }

  /** Goes on as if this had succeeded. If it does not, the transaction fails with `WrongAssumption`. */
  assume(holding: Promise<unknown>): void {
    this.require(holding.catch(wrongAssumption));
  }

  /** Like `assume`, for a statement that need only precede any write. Postgres runs it while a row reads its lookups. */
  assumeLater(send: () => Promise<unknown>): void {
    this.postponed = send;
  }

  sendPostponed(): void {
    const { postponed } = this;
    if (!postponed) return;

    this.postponed = undefined;
    this.connection.flush();
    this.assume(postponed());
  }

  /** Gives a step's answers once the conditions that were sent before them hold. */
  onceConditionsHold<Result>(answers: Promise<Result>): Promise<Result> {
    return this.checked(this.conditions.length > 0 ? this.afterConditions(answers) : answers);
  }

  /** Call it before the transaction is recorded. Undefined if there is nothing to wait for. */
  awaitConditions(): Promise<unknown> | undefined {
    this.sendPostponed();
    return this.conditions.length > 0 ? this.checked(Promise.all(this.conditions)) : undefined;
  }

  /** If the result fails because an earlier statement did, it throws that error instead. */
  async checked<Result>(result: Promise<Result>): Promise<Result> {
    try {
      return await result;
    } catch (error) {
      await this.throwFault();
      throw error;
    }
  }

  async throwFault(): Promise<void> {
    // Errors that arrive together reach their handlers by chains of promises that differ in length.
    await setImmediate();
    if (this.fault) throw this.fault;
  }

  private afterConditions<Result>(answers: Promise<Result>): Promise<Result> {
    answers.catch(() => {});
    return Promise.all(this.conditions).then(() => answers);
  }
}
