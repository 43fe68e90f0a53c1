import { migrate } from '../store/migrate.js';
import type { Installation } from './installation.js';

export async function upgradeSchema(installation: Installation): Promise<{ from: number; to: number }> {
  return migrate(await installation.database());
}
