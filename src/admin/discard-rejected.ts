import { UsageError } from '../errors/usage-error.js';
import { dropRejections } from '../jobs/rejected/drop.js';
import { REJECTION_PLACE, type RejectionPlace } from '../jobs/rejected/rejections.js';
import { pastContention } from '../postgres/past-contention.js';
import { audit } from './audit.js';
import type { Installation } from './installation.js';
import { secretive } from './masking.js';
import { isSelected, type RejectedSelection, rejectedValues } from './rejected-selection.js';

const DISCARD_PAGE_ROWS = 2000;

/** Gives rejected rows up. A replay of their message leaves them out, and a dead letter with no other row is resolved. */
export async function discardRejected(
  installation: Installation,
  { all, ...selection }: RejectedSelection & { readonly all?: boolean | undefined },
): Promise<{ discarded: number }> {
  if (!all && Object.values(selection).every((given) => given === undefined)) {
    throw new UsageError('Choose rejected rows by type, id, message, check or search, or ask for all of them (--all).');
  }

  const config = await installation.config();
  const db = await installation.database();
  const values = rejectedValues(selection, secretive(config));

  return pastContention(() =>
    db.transaction(async (transaction) => {
      let discarded = 0;

      for (let after: string | undefined = '0'; after !== undefined; ) {
        const { rows }: { rows: (RejectionPlace & { type: string })[] } = await transaction.query(
          `select type, ${REJECTION_PLACE} from ${db.schema}.rejections r
         where ${isSelected(db.schema)} and id > $7 order by id limit ${DISCARD_PAGE_ROWS}`,
          [...values, after],
        );

        for (const name of new Set(rows.map(({ type }) => type))) {
          const type = config.types.find((candidate) => candidate.name === name) ?? name;
          const places = rows.filter((row) => row.type === name);
          discarded += await dropRejections(transaction, db.schema, type, places);
        }
        after = rows[DISCARD_PAGE_ROWS - 1]?.id;
      }

      const { type, search, ...others } = selection;
      const detail = { ...others, all, rejectedRows: true, searched: search === undefined ? undefined : true };
      if (discarded > 0)
        await audit(installation, transaction, { action: 'discard', type, affected: discarded, detail });
      return { discarded };
    }),
  );
}
