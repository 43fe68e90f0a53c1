import { typeNamed } from '../../definition/config.js';
import { type LoadSummary, type RunOptions, runType } from '../../origins/loads/run-type.js';
import { forgetLoadedKeys } from '../../store/loaded-keys.js';
import { migrate } from '../../store/migrate.js';
import type { Installation } from '../installation.js';

/** `file` is a path on the machine that performs this, so it is for the command line only. */
export async function runLoad(
  installation: Installation,
  { type, ...options }: Omit<RunOptions, 'signal'> & { readonly type: string },
): Promise<LoadSummary> {
  const config = await installation.config();
  const named = typeNamed(config, type);
  const db = await installation.database();
  // This may be all that ever runs, with no worker to make the schema.
  await migrate(db);
  const summary = await runType(db, config, named, options);

  // There may be no worker to do it.
  await forgetLoadedKeys(db, named.name);
  return summary;
}
