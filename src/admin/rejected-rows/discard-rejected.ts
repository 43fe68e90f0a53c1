import { dropRejections } from '../../origins/rejected/drop.js';
import { audit, auditItems } from '../../store/audit.js';
import type { Discarded } from '../../store/dead-letters/discard-dead.js';
import { auditDetailOf, listedRows, type RejectedChange, rejectedValues } from '../../store/rejections/selection.js';
import { listChanged } from '../../store/search/shown.js';
import { groupBy } from '../../util/group-by.js';
import type { Installation } from '../installation.js';

const DISCARD_PAGE_ROWS = 2000;

/** Gives rejected rows up. A replay of their message leaves them out, and a dead letter with no other row is resolved. */
export async function discardRejected(installation: Installation, request: RejectedChange): Promise<Discarded> {
  const { type, shown } = request;
  const detail = { ...auditDetailOf(request), rejectedRows: true };
  const config = await installation.config();
  const db = await installation.database();
  const values = await rejectedValues(installation, request);

  return db.retriedTransaction(async (transaction) => {
    const { rows, unlisted } = await listedRows(transaction, values, shown);
    let discarded = 0;

    for (let done = 0; done < rows.length; done += DISCARD_PAGE_ROWS) {
      for (const [name, places] of groupBy(rows.slice(done, done + DISCARD_PAGE_ROWS), ({ type }) => type)) {
        const owner = config.types.find((candidate) => candidate.name === name) ?? name;
        discarded += await dropRejections(transaction, owner, places);
      }
    }
    if (shown !== undefined && discarded < rows.length) throw listChanged();
    if (discarded === 0) return { discarded, unlisted };

    const entry = await audit(installation, transaction, { action: 'discard', type, affected: discarded, detail });
    await auditItems(transaction, entry, rows);
    return { discarded, unlisted };
  });
}
