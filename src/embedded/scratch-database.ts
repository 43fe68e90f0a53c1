import type { Config } from '../definition/config.js';
import { migrate } from '../store/migrate.js';
import { applySchema } from './apply-schema.js';
import { type EmbeddedDatabase, openEmbeddedDatabase } from './embedded-database.js';

/** A database in memory, with Rowgate's own tables and the config's `schema.sql`. */
export async function openScratchDatabase(config: Config): Promise<EmbeddedDatabase> {
  const embedded = await openEmbeddedDatabase(undefined, 'rowgate', config.schemaSql);

  try {
    await migrate(embedded.db);
    await applySchema(embedded.db, config);
    return embedded;
  } catch (error) {
    await embedded.close();
    throw error;
  }
}
