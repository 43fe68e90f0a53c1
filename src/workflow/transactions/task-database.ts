import { VIOLATIONS } from '../../checks/pre-scan.js';
import { beginText, type Connection, type Isolation, type Statement } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import type { TextRow } from '../../postgres/statement-batch.js';
import { Slots } from '../slots.js';
import { settingsOf } from './sessions.js';

/** What a task's transactions are to carry. Once the signal has aborted, it can begin no more of them. */
export interface TaskSession {
  readonly tag: string;
  readonly timezone: string;
  readonly signal: AbortSignal;
}

/** How the transactions of a task reach Postgres. */
interface Bounds {
  readonly isNested?: boolean;
  /** Also applies the task's settings. */
  begin(isolation?: Isolation): Promise<unknown>;
  commit(): Promise<unknown>;
  rollback(): Promise<unknown>;
  /** Sends a statement that is in no transaction. */
  lone(send: () => Promise<unknown>): Promise<unknown>;
}

/** Checks make their tables ON COMMIT DROP, and a savepoint's release is no commit. */
const DROP_WORK_TABLES = `do $$
  declare work regclass;
  begin
    if to_regclass('${VIOLATIONS}') is null then return; end if;
    for work in select oid from pg_class where relnamespace = pg_my_temp_schema() and relname ^@ 'rowgate_' and relkind = 'r'
    loop execute 'drop table ' || work; end loop;
  end $$`;

type Lend = Database['withConnection'];

/** The database as a task that commits on its own is to use it. */
export function ownTransactions(db: Database, session: TaskSession): Database {
  const settings = settingsOf(db, session.tag, session.timezone);

  return lending(db, (work) =>
    db.withConnection((connection) =>
      work(
        bounded(connection, session, {
          begin: (isolation) => connection.query(`${beginText(isolation)}; ${settings}`),
          commit: () => connection.commit(),
          rollback: () => connection.rollback(),
          // Only a transaction can carry the tag, and even a lone statement may wait for a lock.
          async lone(send) {
            const begun = connection.query(`${beginText()}; ${settings}`);
            const [, result] = await Promise.all([begun, send(), connection.commit()]);
            return result;
          },
        }),
      ),
    ),
  );
}

/** The database as a task that has joined a transaction is to use it: each of its own becomes a savepoint. */
export function nestedTransactions(db: Database, shared: Connection, session: TaskSession): Database {
  const settings = settingsOf(db, session.tag, session.timezone);
  const turn = new Slots(1);

  async function nested<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    let isOpen = false;

    const bounds: Bounds = {
      isNested: true,
      begin() {
        isOpen = true;
        return shared.query(`savepoint nested; ${settings}`);
      },
      async commit() {
        await shared.query(`${DROP_WORK_TABLES}; release nested`);
        isOpen = false;
      },
      async rollback() {
        if (!isOpen) return;
        isOpen = false;
        await shared.query('rollback to nested; release nested');
      },
      lone: async (send) => (await Promise.all([shared.query(settings), send()]))[1],
    };

    try {
      return await work(bounded(shared, session, bounds));
    } catch (error) {
      await bounds.rollback().catch(() => {});
      throw error;
    }
  }

  return lending(db, (work) => turn.hold(() => nested(work)));
}

function lending(db: Database, withConnection: Lend): Database {
  return Object.assign(Object.create(db), { withConnection });
}

function bounded(connection: Connection, { signal }: TaskSession, bounds: Bounds): Connection {
  signal.throwIfAborted();

  let isOpen = false;

  const route = (send: () => Promise<unknown>) => (isOpen ? send() : bounds.lone(send));

  const overrides: Record<string | symbol, unknown> = {
    isNested: bounds.isNested,
    query: (text: string, values?: readonly unknown[]) => route(() => connection.query(text, values)),
    execute: (statement: Statement, values?: TextRow) => route(() => connection.execute(statement, values)),
    begin(isolation?: Isolation) {
      isOpen = true;
      return bounds.begin(isolation);
    },
    rollback() {
      isOpen = false;
      return bounds.rollback();
    },
    commit() {
      isOpen = false;
      return bounds.commit();
    },
  };
  return new Proxy(connection, { get: (target, key) => overrides[key] ?? Reflect.get(target, key) });
}
