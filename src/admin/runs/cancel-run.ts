import { Conflict, UsageError } from '../../errors/usage-error.js';
import { actorOf, audit } from '../../store/audit.js';
import { endAsCancelled } from '../../store/workflows/runs.js';
import { endSessions, runTag } from '../../workflow/sessions.js';
import type { Installation } from '../installation.js';
import { runNumbered } from './find-runs.js';

/** Fails a run at once, wherever it runs, so that it can be resumed. */
export async function cancelRun(
  installation: Installation,
  { id }: { readonly id: number },
): Promise<{ id: number; workflow: string }> {
  const db = await installation.database();
  const { workflow, parentId } = await runNumbered(db, id);
  if (parentId !== null) throw new UsageError(`Run ${id} is part of run ${parentId}. Cancel that one.`);

  await db.transaction(async (transaction) => {
    const isEnded = await endAsCancelled(transaction, id, `Cancelled by ${actorOf(installation)}.`);
    if (!isEnded) throw new Conflict(`Run ${id} has ended already.`);
    await audit(installation, transaction, { action: 'cancel run', type: workflow, detail: { run: id } });
  });

  // Its holder stops the rest, such as scripts, when it next fails to renew its lease.
  if (!db.isSingle) await endSessions(db, runTag(db, id));
  return { id, workflow };
}
