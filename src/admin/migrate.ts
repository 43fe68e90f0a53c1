import { migrate as migrateSchema } from '../store/migrate.js';
import type { Installation } from './installation.js';

export async function migrate(installation: Installation): Promise<{ from: number; to: number }> {
  return migrateSchema(await installation.database());
}
