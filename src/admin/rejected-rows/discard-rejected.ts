import { UsageError } from '../../errors/usage-error.js';
import { dropRejections } from '../../origins/rejected/drop.js';
import { pastContention } from '../../postgres/past-contention.js';
import { audit, auditItems } from '../../store/audit.js';
import type { Discarded } from '../../store/dead-letters/discard-dead.js';
import { listedRows, type RejectedSelection, rejectedValues } from '../../store/rejections/selection.js';
import { listChanged } from '../../store/search/shown.js';
import { groupBy } from '../../util/group-by.js';
import type { Installation } from '../installation.js';

const DISCARD_PAGE_ROWS = 2000;

export interface RejectedDiscard extends RejectedSelection {
  readonly all?: boolean | undefined;
  /** As the list, or the one row, gave it. */
  readonly shown?: string | undefined;
}

/** Gives rejected rows up. A replay of their message leaves them out, and a dead letter with no other row is resolved. */
export async function discardRejected(installation: Installation, request: RejectedDiscard): Promise<Discarded> {
  const { all, shown, ...selection } = request;
  if (!all && [shown, ...Object.values(selection)].every((given) => given === undefined)) {
    throw new UsageError('Choose rejected rows by type, id, message, check or search, or ask for all of them (--all).');
  }

  const config = await installation.config();
  const db = await installation.database();
  const values = await rejectedValues(installation, selection);

  return pastContention(() =>
    db.transaction(async (transaction) => {
      const { rows, unlisted } = await listedRows(transaction, db.schema, values, shown);
      let discarded = 0;

      for (let done = 0; done < rows.length; done += DISCARD_PAGE_ROWS) {
        for (const [name, places] of groupBy(rows.slice(done, done + DISCARD_PAGE_ROWS), ({ type }) => type)) {
          const type = config.types.find((candidate) => candidate.name === name) ?? name;
          discarded += await dropRejections(transaction, db.schema, type, places);
        }
      }
      if (shown !== undefined && discarded < rows.length) throw listChanged();
      if (discarded === 0) return { discarded, unlisted };

      const { type, search, ...others } = selection;
      const detail = { ...others, all, rejectedRows: true, searched: search === undefined ? undefined : true };
      const entry = await audit(installation, transaction, { action: 'discard', type, affected: discarded, detail });
      await auditItems(transaction, db.schema, entry, rows);
      return { discarded, unlisted };
    }),
  );
}
