import { migrate } from '../postgres/store/migrate.js';
import { checkCatalog } from './check-catalog.js';
import { explainType } from './explain-type.js';
import { listDead, showDead } from './find-dead.js';
import type { Installation } from './installation.js';
import { publish } from './publish.js';
import { discardDead, replayDead } from './resolve-dead.js';
import { status } from './status.js';
import { disable, enable } from './switch-type.js';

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
  checkCatalog,
  explainType,
  migrate: async (installation: Installation) => migrate(await installation.database()),
};

type Operations = typeof OPERATIONS;
type OperationName = keyof Operations;
type RequestOf<Name extends OperationName> =
  Parameters<Operations[Name]> extends [unknown, ...infer Rest] ? Rest : never;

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
      if (isTableMissing) throw new Error('This database lacks the tables of Rowgate. Run `rowgate migrate`.');
      throw error;
    }
  }

  return perform as Admin;
}
