import { DatabaseFault } from '../postgres/error-class.js';
import { migrate } from '../postgres/store/migrate.js';
import { activity, listWorkers } from './activity.js';
import { listAudit } from './audit.js';
import { checkCatalog } from './check-catalog.js';
import { describeTable } from './describe-table.js';
import { describeType } from './describe-type.js';
import { editDead } from './edit-dead.js';
import { explainType } from './explain-type.js';
import { deadCauses, listDead, showDead } from './find-dead.js';
import type { Installation } from './installation.js';
import { publish } from './publish.js';
import { purge } from './purge.js';
import { listReplays, stopReplay } from './replays.js';
import { discardDead, replayDead } from './resolve-dead.js';
import { showMessage } from './show-message.js';
import { status } from './status.js';
import { disable, enable } from './switch-type.js';
import { traceBytes, traceType } from './trace-type.js';

/** All that an operator can do. Requests and results are plain JSON, so that any of them can cross a socket. */
const OPERATIONS = {
  status,
  enable,
  disable,
  publish,
  listDead,
  showDead,
  replayDead,
  discardDead,
  deadCauses,
  showMessage,
  editDead,
  listReplays,
  stopReplay,
  purge,
  listAudit,
  listWorkers,
  activity,
  describeType,
  traceType,
  traceBytes,
  describeTable,
  checkCatalog,
  explainType,
  migrate: async (installation: Installation) => migrate(await installation.database()),
};

type Operations = typeof OPERATIONS;
export type OperationName = keyof Operations;
export type RequestOf<Name extends OperationName> =
  Parameters<Operations[Name]> extends [unknown, ...infer Rest] ? Rest : never;

export type ResultOf<Name extends OperationName> = Awaited<ReturnType<Operations[Name]>>;

/** Performs an operation, in this process or in another. */
export type Admin = <Name extends OperationName>(
  name: Name,
  ...request: RequestOf<Name>
) => ReturnType<Operations[Name]>;

export function createAdmin(installation: Installation): Admin {
  async function perform(name: OperationName, request: never): Promise<unknown> {
    if (!Object.hasOwn(OPERATIONS, name)) throw new Error(`There is no operation named ${name}.`);

    try {
      return await OPERATIONS[name](installation, request);
    } catch (error) {
      const isTableMissing = (error as { code?: string }).code === '42P01';
      if (!isTableMissing) throw error;
      throw new DatabaseFault('unavailable', 'This database lacks the tables of Rowgate. Run `rowgate migrate`.');
    }
  }

  return perform as Admin;
}
