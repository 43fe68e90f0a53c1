import { DatabaseFault } from '../postgres/error-class.js';
import type { Installation } from './installation.js';

/**
 * All that an operator can do, each with the module that exports it: a command loads only what it uses. Requests and
 * results are plain JSON, so that any of them can cross a socket.
 */
const MODULES = {
  status: () => import('./status.js'),
  enable: () => import('./switch-type.js'),
  disable: () => import('./switch-type.js'),
  publish: () => import('./publish.js'),
  listDead: () => import('./find-dead.js'),
  showDead: () => import('./show-message.js'),
  replayDead: () => import('./replay-dead.js'),
  discardDead: () => import('./discard-dead.js'),
  deadCauses: () => import('./find-dead.js'),
  showMessage: () => import('./show-message.js'),
  listRetrying: () => import('./list-retrying.js'),
  editDead: () => import('./edit-dead.js'),
  listReplays: () => import('./replays.js'),
  stopReplay: () => import('./replays.js'),
  runLoad: () => import('./loads.js'),
  runStaticCheck: () => import('./loads.js'),
  recycleRejected: () => import('./loads.js'),
  listRejected: () => import('./find-rejected.js'),
  exportRejected: () => import('./find-rejected.js'),
  editRejected: () => import('./mend-rejected.js'),
  editManyRejected: () => import('./mend-rejected.js'),
  discardRejected: () => import('./discard-rejected.js'),
  checkSummary: () => import('./check-summary.js'),
  purge: () => import('./purge.js'),
  listAudit: () => import('./audit.js'),
  listAuditItems: () => import('./audit.js'),
  listWorkers: () => import('./activity.js'),
  activity: () => import('./activity.js'),
  describeType: () => import('./describe-type.js'),
  traceType: () => import('./trace-type.js'),
  traceBytes: () => import('./trace-type.js'),
  describeTable: () => import('./describe-table.js'),
  checkCatalog: () => import('./check-catalog.js'),
  explainType: () => import('./explain-type.js'),
  listWorkflows: () => import('./find-runs.js'),
  listRuns: () => import('./find-runs.js'),
  showRun: () => import('./find-runs.js'),
  startRun: () => import('./start-run.js'),
  resumeRun: () => import('./start-run.js'),
  holdRunHere: () => import('./start-run.js'),
  migrate: () => import('./migrate.js'),
};

type ModuleOf<Name extends keyof typeof MODULES> = Awaited<ReturnType<(typeof MODULES)[Name]>>;
type Operation = (installation: Installation, request: never) => Promise<unknown>;
type Operations = {
  [Name in keyof typeof MODULES]: ModuleOf<Name> extends Record<Name, infer Found extends Operation> ? Found : never;
};

export type OperationName = keyof Operations;
type ArgumentsOf<Name extends OperationName> =
  Parameters<Operations[Name]> extends [unknown, ...infer Rest] ? Rest : never;

export type RequestOf<Name extends OperationName> =
  ArgumentsOf<Name> extends [] ? object : NonNullable<ArgumentsOf<Name>[0]>;
export type ResultOf<Name extends OperationName> = Awaited<ReturnType<Operations[Name]>>;

/** Performs an operation, in this process or in another. */
export type Admin = <Name extends OperationName>(
  name: Name,
  ...request: ArgumentsOf<Name>
) => ReturnType<Operations[Name]>;

export function createAdmin(installation: Installation): Admin {
  async function perform(name: OperationName, request: never): Promise<unknown> {
    if (!Object.hasOwn(MODULES, name)) throw new Error(`There is no operation named ${name}.`);
    const module = (await MODULES[name]()) as unknown as Record<OperationName, Operation>;

    try {
      return await module[name](installation, request);
    } catch (error) {
      const { code, message } = error as { code?: string; message: string };
      const lacksOwnTable = code === '42P01' && message.includes(`${(await installation.database()).schemaName}.`);
      if (!lacksOwnTable) throw error;
      throw new DatabaseFault('unavailable', 'This database lacks the tables of Rowgate. Run `rowgate migrate`.');
    }
  }

  return perform as Admin;
}
