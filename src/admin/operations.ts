import { DatabaseFault } from '../postgres/error-class.js';
import type { Installation } from './installation.js';

/**
 * All that an operator can do, each with the module that exports it: a command loads only what it uses. Requests and
 * results are plain JSON, so that any of them can cross a socket.
 */
const MODULES = {
  status: () => import('./types/status.js'),
  enable: () => import('./types/switch-type.js'),
  disable: () => import('./types/switch-type.js'),
  publish: () => import('./messages/publish.js'),
  listDead: () => import('../store/dead-letters/find-dead.js'),
  showDead: () => import('./messages/show-message.js'),
  replayDead: () => import('../store/dead-letters/replays.js'),
  discardDead: () => import('../store/dead-letters/discard-dead.js'),
  deadCauses: () => import('../store/dead-letters/find-dead.js'),
  findMessages: () => import('./messages/find-messages.js'),
  showMessage: () => import('./messages/show-message.js'),
  listRetrying: () => import('../store/messages/details.js'),
  editDead: () => import('./messages/edit-dead.js'),
  listReplays: () => import('../store/dead-letters/replays.js'),
  stopReplay: () => import('../store/dead-letters/replays.js'),
  runLoad: () => import('./runs/run-load.js'),
  recycleRejected: () => import('./rejected-rows/recycle-rejected.js'),
  recycleSelection: () => import('./rejected-rows/recycle-rejected.js'),
  listRejected: () => import('./rejected-rows/find-rejected.js'),
  exportRejected: () => import('../store/rejections/selection.js'),
  editRejected: () => import('./rejected-rows/mend-rejected.js'),
  editManyRejected: () => import('./rejected-rows/mend-rejected.js'),
  discardRejected: () => import('./rejected-rows/discard-rejected.js'),
  checkSummary: () => import('../store/check-runs.js'),
  purge: () => import('../store/purge.js'),
  listAudit: () => import('../store/audit.js'),
  listAuditItems: () => import('../store/audit.js'),
  listWorkers: () => import('./types/activity.js'),
  activity: () => import('./types/activity.js'),
  describeType: () => import('./types/describe-type.js'),
  traceType: () => import('./types/trace-type.js'),
  traceBytes: () => import('./types/trace-type.js'),
  describeTable: () => import('./types/describe-table.js'),
  listTables: () => import('./types/describe-table.js'),
  checkCatalog: () => import('./types/check-catalog.js'),
  explainType: () => import('./types/check-catalog.js'),
  listWorkflows: () => import('./runs/find-runs.js'),
  listRuns: () => import('./runs/find-runs.js'),
  showRun: () => import('./runs/find-runs.js'),
  startRun: () => import('./runs/start-run.js'),
  resumeRun: () => import('./runs/start-run.js'),
  cancelRun: () => import('./runs/cancel-run.js'),
  describeWorkflows: () => import('./runs/describe-workflows.js'),
  listStaticChecks: () => import('./runs/static-checks.js'),
  runStaticCheck: () => import('./runs/static-checks.js'),
  holdRunHere: () => import('./runs/start-run.js'),
  upgradeSchema: () => import('./migrate.js'),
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
