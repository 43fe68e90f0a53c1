import { typeNamed } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import { type RecycleSummary, recycle } from '../../origins/rejected/recycle.js';
import { audit, auditItems } from '../../store/audit.js';
import { migrate } from '../../store/migrate.js';
import { OBSTACLES } from '../../store/rejections/obstacles.js';
import {
  auditDetailOf,
  type ListedRow,
  listedRows,
  type RejectedChange,
  rejectedValues,
} from '../../store/rejections/selection.js';
import { groupBy } from '../../util/group-by.js';
import type { Installation } from '../installation.js';

export interface Recycled extends RecycleSummary {
  /** Rows that match and were left alone, because they came after the list was shown. */
  readonly unlisted: number;
}

/** Runs a type's rejected rows again: all of them, unless the request narrows that. */
export function recycleRejected(
  installation: Installation,
  request: RejectedChange & { readonly type: string },
): Promise<Recycled> {
  return recycleSelection(installation, request);
}

/** Runs the chosen rows again, type by type. */
export async function recycleSelection(installation: Installation, request: RejectedChange): Promise<Recycled> {
  const { all: _all, shown, type: name, ...filters } = request;
  const detail = auditDetailOf(request);
  const config = await installation.config();
  const named = name === undefined ? undefined : typeNamed(config, name);
  const db = await installation.database();
  // There may be no worker to make the schema.
  await migrate(db);

  async function run(type: MessageType, rows?: readonly ListedRow[]): Promise<RecycleSummary> {
    const summary = await recycle(db, type, { ids: rows?.map(({ id }) => id) });
    const { loaded, rejected } = summary;
    const event = { action: 'recycle', type: type.name, affected: loaded, detail: { ...detail, rejected } } as const;
    if (loaded + rejected > 0) await auditItems(db, await audit(installation, db, event), rows ?? []);
    return summary;
  }

  const isNarrowed = [shown, ...Object.values(filters)].some((given) => given !== undefined);
  if (named && !isNarrowed) return { ...(await run(named)), unlisted: 0 };

  const { rows, unlisted } = await listedRows(db, await rejectedValues(installation, request), shown);
  const summaries: RecycleSummary[] = [];
  for (const [owner, own] of groupBy(rows, (row) => row.type)) {
    const type = config.types.find((candidate) => candidate.name === owner);
    summaries.push(type ? await run(type, own) : { ...NOTHING, skipped: own.length, obstacles: [OBSTACLES.noType] });
  }
  return { ...summaries.reduce(together, NOTHING), unlisted };
}

const NOTHING: RecycleSummary = { status: 'success', loaded: 0, rejected: 0, skipped: 0, obstacles: [], causes: [] };

function together(one: RecycleSummary, other: RecycleSummary): RecycleSummary {
  return {
    status: one.status === 'failed' ? 'failed' : other.status,
    loaded: one.loaded + other.loaded,
    rejected: one.rejected + other.rejected,
    skipped: one.skipped + other.skipped,
    obstacles: [...new Set([...one.obstacles, ...other.obstacles])],
    reason: [one.reason, other.reason].filter(Boolean).join(' ') || undefined,
    causes: [...one.causes, ...other.causes],
  };
}
