import { typeNamed } from '../../definition/type-named.js';
import { withWorkflowTypes } from '../../definition/workflow/receivers.js';
import { migrate } from '../../store/migrate.js';
import { audit } from '../audit.js';
import type { Installation } from '../installation.js';

export interface TypeSwitch {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
}

export function enable(installation: Installation, { type }: { type: string }): Promise<TypeSwitch> {
  return switchType(installation, { type, enabled: true, reason: null });
}

export function disable(
  installation: Installation,
  { type, reason = 'Disabled by an operator' }: { type: string; reason?: string | undefined },
): Promise<TypeSwitch> {
  return switchType(installation, { type, enabled: false, reason });
}

async function switchType(installation: Installation, wanted: TypeSwitch): Promise<TypeSwitch> {
  const type = typeNamed(withWorkflowTypes(await installation.config()), wanted.type);
  const db = await installation.database();

  // A type can be disabled before the first worker has started.
  await migrate(db);
  await db.transaction(async (transaction) => {
    await transaction.query(
      `insert into ${db.schema}.message_types (type, enabled, reason) values ($1, $2, $3)
     on conflict (type) do update set enabled = excluded.enabled, reason = excluded.reason, changed_at = now()`,
      [type.name, wanted.enabled, wanted.reason],
    );
    const action = wanted.enabled ? 'enable' : 'disable';
    await audit(installation, transaction, { action, type: type.name, detail: { reason: wanted.reason ?? undefined } });
  });
  return wanted;
}
